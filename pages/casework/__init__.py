"""The parts of a case’s page and of the list of cases."""
