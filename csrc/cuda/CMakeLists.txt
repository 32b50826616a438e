# The optional module of mean-embedding kernels. It links cudart statically and no libtorch, so it serves every torch.
pybind11_add_module(_cuda NO_EXTRAS module.cpp class_sums.cu mean_distances.cu)
target_include_directories(_cuda PRIVATE runtime)

# Machine code from Turing to Hopper, and PTX for later cards. A card that can run none gets the torch version.
set(SSHDA_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "The CUDA architectures to compile for")
set_target_properties(
  _cuda PROPERTIES
  CUDA_STANDARD 17
  CUDA_ARCHITECTURES "${SSHDA_CUDA_ARCHITECTURES}"
  CUDA_RUNTIME_LIBRARY Static
  CUDA_VISIBILITY_PRESET hidden)
target_link_options(_cuda PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)  # torch loads a cudart of its own

install(TARGETS _cuda DESTINATION sshda/_native)
