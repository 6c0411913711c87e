"""What goes beyond a plain run. Each study plans slots, briefs teachers or adds to the scorecard.

`Study` in `_run/plan.py` lists where one can act. They may import `_run` and all below it.
"""

from pytest_unbenchmaxxed._studies.calibration.study import CalibrationStudy
from pytest_unbenchmaxxed._studies.inspiration import InspirationStudy
from pytest_unbenchmaxxed._studies.tournaments import TournamentStudy
from pytest_unbenchmaxxed._studies.twins.study import TwinsStudy
from pytest_unbenchmaxxed._studies.watching.study import WatchStudy

STUDIES = (CalibrationStudy(), TwinsStudy(), TournamentStudy(), InspirationStudy(), WatchStudy())
"""In the order in which they act."""
