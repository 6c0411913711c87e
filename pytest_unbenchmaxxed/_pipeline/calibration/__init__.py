"""What the verdicts in the store say about contestants, tasks and recipes."""

from pytest_unbenchmaxxed._pipeline.calibration.aiming import aimed, aims
from pytest_unbenchmaxxed._pipeline.calibration.saved import Calibration, calibrate

__all__ = ["Calibration", "aimed", "aims", "calibrate"]
