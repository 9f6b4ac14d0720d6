name: symscope
description: Find the symbol clashes and missing libraries that will break your wheels

inputs:
  targets:
    description: What to check, one on each line, such as wheels, a lock file or a saved image. Globs are expanded.
    default: dist/*.whl
  command:
    description: check, licenses, link or patches
    default: check
  options:
    description: More options, such as `--deps --fail-on warning`. Split at white space, without quoting.
    default: ""
  sarif:
    description: Also write SARIF to this file.
    default: ""
  python-version:
    description: The Python that runs symscope, 3.11 or later. It need not be the wheels'.
    default: "3.13"

outputs:
  status:
    description: 0 if the gate passed, 1 for findings, and 2 if symscope could not do its job
    value: ${{ steps.check.outputs.status }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false # the job keeps its own Python

    # From this checkout and never by name: on PyPI the name may be a stranger's.
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/symscope.XXXXXX")
        programs=$home/bin
        if [ "$RUNNER_OS" = Windows ]; then programs=$home/Scripts; fi
        # -I: a folder named venv or pip in the workspace must not be imported.
        "$PYTHON" -I -m venv "$home"
        "$programs/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "program=$programs/symscope" >>"$GITHUB_OUTPUT"

    - id: check
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        COMMAND: ${{ inputs.command }}
        TARGETS: ${{ inputs.targets }}
        OPTIONS: ${{ inputs.options }}
        SARIF: ${{ inputs.sarif }}
        PYTHONIOENCODING: utf-8
      run: |
        finish() {
          if [ "$1" -gt 1 ]; then echo "::error title=symscope::Nothing was checked: see the log."; fi
          echo "status=$1" >>"$GITHUB_OUTPUT"
          exit "$1"
        }
        case $COMMAND in
          check | licenses | link | patches) ;;
          *) echo "command must be check, licenses, link or patches" >&2; finish 2 ;;
        esac

        read -r -d '' -a words <<<"$OPTIONS" || true
        while read -r line; do
          IFS= # a glob, but not split at its spaces
          for target in ${line%$'\r'}; do words+=("$target"); done
          unset IFS
        done <<<"$TARGETS"

        status=0
        report() {
          "$PROGRAM" "$COMMAND" "${words[@]}" --format "$@" || status=$?
          if [ "$status" -gt 1 ]; then finish "$status"; fi
        }
        report github
        summary=$(mktemp "$RUNNER_TEMP/summary.XXXXXX")
        report markdown --output "$summary"
        head -c 1000000 "$summary" >>"$GITHUB_STEP_SUMMARY" # GitHub drops one above 1 MiB
        if [ -n "$SARIF" ]; then
          mkdir -p -- "$(dirname -- "$SARIF")"
          report sarif --output "$SARIF"
        fi
        finish "$status"
