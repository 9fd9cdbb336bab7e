from importlib.util import find_spec

# xgrammar brings torch along, so it is only in the hosts' environments.
collect_ignore_glob = [] if find_spec("xgrammar") else ["test_*.py"]
