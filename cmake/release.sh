#!/usr/bin/env bash
# The work of `make release`: an sdist, and from it a manylinux wheel. $1 is the folder of the tools.
set -euo pipefail
tools=$1
stage=$(dirname "$tools")/stage

# The environment is not activated, since that would bring conda's flags and architectures.
export PATH=$tools/bin:$PATH
export CXX=$tools/bin/x86_64-conda-linux-gnu-c++
export CUDACXX=$tools/bin/nvcc CUDAHOSTCXX=$CXX
export CUDAARCHS=${CUDAARCHS:-75-real;80-real;90-real;100-real;120-real}
# Unless it is named, CMake takes the runtime of the machine's own toolkit.
export CMAKE_ARGS="-DSHOAL_CUDA=ON -DSHOAL_HIP=OFF -DCMAKE_SKIP_RPATH=ON \
  '-DCUDA_CUDART=$tools/targets/x86_64-linux/lib/libcudart.so'"
# No --compress-mode: drivers older than CUDA 12.4 cannot load such code.
unset CXXFLAGS CUDAFLAGS
# manylinux_2_28 promises only the C++ library of GCC 8. conda's own specs would add an RPATH.
export LDFLAGS="-static-libstdc++ -specs=builtin.specs"

# The paths are the same each time, so that ccache can serve the next release.
rm -rf "$stage"
mkdir -p "$stage/source"
python -m build --sdist --no-isolation --outdir "$stage"
tar --extract --strip-components=1 --file "$stage"/*.tar.gz --directory "$stage/source"
PIP_VERBOSE=1 python -m build --wheel --no-isolation --outdir "$stage" "$stage/source"

auditwheel repair --plat manylinux_2_28_x86_64 --only-plat -z 9 --wheel-dir dist "$stage"/*.whl
cp "$stage"/*.tar.gz dist
