"""A coding benchmark that invents new tasks for every run and grades them by code alone."""
