# With this, `pytest --nbval notebooks` also checks each chapter's scores against its stored ones.
pytest_plugins = ["refprobe_lib.running.guard"]
