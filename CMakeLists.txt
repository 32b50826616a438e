cmake_minimum_required(VERSION 3.24)
project(sshda LANGUAGES CXX)

set(SSHDA_ISAS "baseline;avx2;avx512" CACHE STRING "The builds of the core to make on x86-64")
option(SSHDA_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
set(SSHDA_CUDA ON CACHE STRING "ON builds the CUDA ops if a CUDA compiler is found; or OFF, or REQUIRED")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)  # each module is one file

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(Eigen3 3.4 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)

if(MSVC)
  set(avx2_flags /arch:AVX2)
  set(avx512_flags /arch:AVX512)
else()
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512vl -mavx512bw -mprefer-vector-width=512)
endif()

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !defined(_M_X64)
  #error
  #endif
  int main() {}" SSHDA_X86_64)
if(NOT SSHDA_X86_64)
  set(SSHDA_ISAS baseline)
endif()

# A module for each instruction set. Linked together they would share Eigen's weak symbols, and the baseline would end
# up calling AVX-512 code.
foreach(isa IN LISTS SSHDA_ISAS)
  pybind11_add_module(_${isa} csrc/bindings.cpp)
  target_compile_definitions(_${isa} PRIVATE SSHDA_MODULE=_${isa} EIGEN_DONT_PARALLELIZE)
  target_compile_options(_${isa} PRIVATE ${${isa}_flags} $<$<CXX_COMPILER_ID:GNU>:-Wno-ignored-attributes>)
  target_link_libraries(_${isa} PRIVATE Eigen3::Eigen Threads::Threads)
  if(SSHDA_SANITIZE)
    target_compile_options(_${isa} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1 -UNDEBUG)
    target_link_options(_${isa} PRIVATE -fsanitize=address,undefined)
  endif()
  install(TARGETS _${isa} LIBRARY DESTINATION sshda/_native)
endforeach()

pybind11_add_module(_cpu csrc/cpu.cpp)
install(TARGETS _cpu LIBRARY DESTINATION sshda/_native)

if(SSHDA_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
  endif()
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)  # an older one must not fail the whole install
    add_subdirectory(csrc/cuda)
  elseif(SSHDA_CUDA STREQUAL "REQUIRED")
    message(FATAL_ERROR "SSHDA_CUDA is REQUIRED, but nvcc 12 or later was not found.")
  endif()
endif()
