"""The application: command line, server routes, cases, jobs and reports."""
