#!/bin/sh
# Packs `contrastlab check-gpu` for a Linux x86-64 machine that has Python and PyTorch, and no network.
# usage: envs/pack_gpu_check.sh FOLDER PYTHON_VERSION [PACKAGE THAT THE MACHINE HAS ...]
set -eu
root=$(cd "$(dirname "$0")/.." && pwd) folder=${1:?name a folder} version=${2:?name a Python, such as 3.12}
shift 2
mkdir -p "$folder/workflow" "$folder/wheels"

cp "$root/Snakefile" "$root/config.yaml" "$folder"
(cd "$root/workflow" && tar --exclude=__pycache__ -cf - contrastlab presets) | tar -xf - -C "$folder/workflow"
"$root/.venv/bin/python" -m contrastlab bench --prepare --data "$folder/frames"

# All that the check imports but PyTorch. It needs neither Snakemake nor the emulator.
for name in annotated-types cloudpickle filelock h5py isal joblib llvmlite narwhals numba numpy pillow pydantic \
    pydantic_core PyYAML ruamel.yaml scikit-learn scipy tabulate threadpoolctl typing-inspection typing_extensions; do
    echo " $* " | grep -qiF " $name " || grep -i "^$name==" "$root/envs/requirements.txt"
done >"$folder/requirements.txt"
platforms=$(for name in 1 2014 _2_17 _2_24 _2_27 _2_28; do echo "--platform=manylinux${name}_x86_64"; done)
# shellcheck disable=SC2086
"$root/.venv/bin/python" -m pip download --quiet --no-deps --only-binary=:all: $platforms \
    --python-version "$version" --dest "$folder/wheels" --requirement "$folder/requirements.txt"

cat >"$folder/run.sh" <<'RUN'
#!/bin/sh
set -eu
cd "$(dirname "$0")"
# A wheel is a zip file, so the machine needs no pip.
for wheel in wheels/*.whl; do "${PYTHON:-python3}" -m zipfile --extract "$wheel" packages; done
PYTHONPATH="$PWD/packages:$PWD/workflow${PYTHONPATH:+:$PYTHONPATH}" \
    exec "${PYTHON:-python3}" -m contrastlab check-gpu --data frames "$@"
RUN
echo "Packed $(du -sh "$folder" | cut -f1) in $folder. On the other machine, run: sh run.sh"
