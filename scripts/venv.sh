# Sourced from the project's top folder. Makes build/venv hold test/requirements.txt.
if ! cmp -s test/requirements.txt build/venv/requirements.txt; then
  python3 -m venv build/venv
  build/venv/bin/pip install --quiet -r test/requirements.txt
  cp test/requirements.txt build/venv/
fi
