# shellcheck shell=bash disable=SC2034
# The packages that gpud needs, by their Debian and Ubuntu names. Other scripts source this.

build_tools=(g++ cmake ninja-build pkg-config capnproto)
client_libraries=(libcapnp-dev libcli11-dev nlohmann-json3-dev libssl-dev libxxhash-dev liblz4-dev
  libncurses-dev)
client_packages=("${build_tools[@]}" "${client_libraries[@]}")
daemon_packages=(libboost-dev libspdlog-dev libtomlplusplus-dev libopenblas-dev libhwy-dev
  ocl-icd-opencl-dev opencl-clhpp-headers libvulkan-dev libvulkan-volk-dev glslang-dev glslang-tools
  spirv-tools)
# These give OpenCL and Vulkan a device on a machine with no GPU.
driver_packages=(pocl-opencl-icd mesa-vulkan-drivers)
python_packages=(python3-dev python3-venv)
test_packages=(catch2 ccache vulkan-validationlayers iproute2 openssl python3-dask
  python3-numpy python3-pytest python3-sklearn python3-tqdm python3-yaml)

# What CMake needs to build the Python package, once `ensure_venv build/venv tools` has run.
python_options=(-DGPUD_PYTHON=ON "-DPython_EXECUTABLE=$PWD/build/venv/bin/python")

# ensure_packages NAME...: installs those that are missing, saying so first. Without apt, lists them.
ensure_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "gpud needs your distribution's equivalents of these Debian packages:"
    printf '  %s\n' "$@"
    echo "Going on as if they are installed."
    return
  fi

  local name missing=()
  for name in "$@"; do
    if ! dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | grep -x installed >/dev/null; then
      missing+=("$name")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing with apt-get: ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3
    -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "That needs root, and there is no sudo. Install them as root, then run this again." >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  "${apt[@]}" update || echo "apt-get update failed; trying the package lists as they are." >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_create FOLDER PACKAGE...: makes FOLDER an environment from conda-forge, saying so first.
conda_create() {
  local conda
  if ! conda=$(command -v micromamba || command -v conda); then
    echo "Neither micromamba nor conda is here to install ${*:2}." >&2
    return 1
  fi
  echo "Installing from conda-forge into $1: ${*:2}"
  "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" \
    >/dev/null
}

# Vulkan's cooperative matrices need glslang 15.3. Where the distribution's is older, takes it and
# the headers from conda-forge if it can. backends/vulkan/CMakeLists.txt looks in this folder.
ensure_vulkan_tools() {
  local folder=$PWD/build/vulkan-tools version
  version=$(glslangValidator --version | sed -n 's/^Glslang Version: .*://p') || version=0
  if [[ -d $folder/lib/cmake/glslang ]] || printf '%s\n' 15.3 "$version" | sort -CV; then return; fi
  conda_create "$folder" glslang=16 libvulkan-headers=1.4 ||
    echo "So Vulkan will not use matrix units." >&2
}

# The plugin is tested in these programs, which have a ggml each. The tests look in these folders.
ensure_ggml() {
  if [[ ! -e build/ggml/include/ggml.h ]]; then
    conda_create "$PWD/build/ggml" --no-deps whisper.cpp=1.8.3 ||
      echo "So the ggml plugin will not be tested." >&2
  fi
  if [[ ! -e build/llama/bin/llama-server ]]; then
    conda_create "$PWD/build/llama" 'llama.cpp=9222=cpu*' ||
      echo "So the ggml plugin will not be tested in llama.cpp." >&2
  fi
}

# The provider needs two of ONNX Runtime's headers, which are the same for every processor.
# The libraries are for a test of the example.
ensure_onnx_headers() {
  if [[ -n ${GPUD_ONNX_HEADERS:-} || -d build/onnxruntime/include ]]; then return; fi
  CONDA_SUBDIR=linux-64 conda_create "$PWD/build/onnxruntime" --no-deps \
    'onnxruntime-cpp=1.24.2=*cpu' libstdcxx libgcc ||
    echo "So the provider for ONNX Runtime will not be built." >&2
}

# PyPI's PyTorch needs CUDA's libraries. The extension loads only in the Python that it is built for.
ensure_torch() {
  local version
  version=$(build/venv/bin/python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
  if [[ -d build/torch/lib/python$version/site-packages/torch ]]; then return; fi
  rm -rf build/torch
  conda_create "$PWD/build/torch" "python=$version" pytorch-cpu=2.13 numpy pytest ||
    echo "So the PyTorch backend will not be tested." >&2
}

# The decoders of quantized blocks are compared with this package's.
ensure_gguf() {
  if [[ -d build/python/gguf ]]; then return; fi
  build/venv/bin/python -m pip install --quiet --no-compile --no-deps --target build/python \
    --requirement scripts/requirements/gguf.txt
}

# The distribution's Python has the packages above, even if another comes first on PATH.
system_python() {
  command -v /usr/bin/python3 || command -v python3
}

# ensure_venv FOLDER NAME: makes FOLDER an environment with scripts/requirements/NAME.txt installed.
ensure_venv() {
  local wanted
  wanted=$(dirname "${BASH_SOURCE[0]}")/requirements/$2.txt
  if cmp -s "$wanted" "$1/requirements.txt" && "$1/bin/python" -m pip --version &>/dev/null; then
    return
  fi
  ensure_packages "${python_packages[@]}"
  echo "Installing with pip into $1: $(grep -o '^[^# ]\+' "$wanted" | xargs)"
  "$(system_python)" -m venv --clear "$1"
  "$1/bin/python" -m pip install --quiet --no-compile --requirement "$wanted"
  cp "$wanted" "$1/requirements.txt"
}

# ensure_sysroot FOLDER ARCHITECTURE PACKAGE...: unpacks another architecture's packages there, and
# installs none. They are of this machine's release, to match its cross compiler and its capnp.
ensure_sysroot() {
  local wanted="${*:2}" release
  if [[ -e $1/packages.txt && $(<"$1/packages.txt") == "$wanted" ]]; then return; fi
  ensure_packages mmdebstrap
  echo "Unpacking into $1, for $2: ${*:3}"
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  rm -rf "$1"
  mkdir -p "$1"
  mmdebstrap --quiet --mode=chrootless --variant=extract --architectures="$2" --include="${*:3}" \
    "$release" "$1"
  # An absolute link would lead out to this machine's own libraries.
  find "$1" -type l -lname '/*' -printf '%l\0%p\0' | while IFS= read -rd '' target; do
    IFS= read -rd '' link
    ln -sfnr "$1$target" "$link"
  done
  echo "$wanted" >"$1/packages.txt"
}
