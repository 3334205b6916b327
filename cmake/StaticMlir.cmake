# The portable wheel's replacement for FindMlir.cmake: links LLVM and MLIR from the archives under the
# prefix TDKIT_STATIC_LLVM, so that only the code we use is shipped. The shared libLLVM would bring
# every back end, and libxml2 and ICU with it. The imported targets of MLIR's CMake package all
# depend on that library, so the archives are named by path. That takes LLD, to which their order
# does not matter.
set(LLVM_INCLUDE_DIRS ${TDKIT_STATIC_LLVM}/include)
set(MLIR_INCLUDE_DIRS ${TDKIT_STATIC_LLVM}/include)
set(LLVM_LIBRARY_DIRS ${TDKIT_STATIC_LLVM}/lib)
set(ZLIB_USE_STATIC_LIBS ON)
set(TDKIT_ZSTD ${LLVM_LIBRARY_DIRS}/libzstd.a)
add_link_options(-fuse-ld=lld -pthread -static-libgcc -static-libstdc++ LINKER:--gc-sections)

add_executable(mlir-tblgen IMPORTED)
set_target_properties(mlir-tblgen PROPERTIES IMPORTED_LOCATION ${TDKIT_STATIC_LLVM}/bin/mlir-tblgen)

add_library(tdkit_mlir INTERFACE)
target_include_directories(tdkit_mlir SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS})
file(GLOB mlir_archives ${LLVM_LIBRARY_DIRS}/libMLIR*.a)
target_link_libraries(tdkit_mlir INTERFACE ${mlir_archives} LLVM)

# The LLD that we link in initialises every back end, which would keep them all. Initialising twice is
# harmless, so those that lowering/llvm/codegen.c does not use become other names for X86.
file(GLOB llvm_archives ${LLVM_LIBRARY_DIRS}/libLLVM*.a)
file(STRINGS ${LLVM_INCLUDE_DIRS}/llvm/Config/Targets.def unused_backends REGEX "^LLVM_TARGET")
list(TRANSFORM unused_backends REPLACE "LLVM_TARGET\\((.*)\\)" "\\1")
list(REMOVE_ITEM unused_backends AArch64 AMDGPU X86)
foreach(backend IN LISTS unused_backends)
  list(FILTER llvm_archives EXCLUDE REGEX "/libLLVM${backend}[A-Za-z]*\\.a$")
  foreach(part AsmParser AsmPrinter Target TargetInfo TargetMC)
    target_link_options(tdkit_mlir INTERFACE
      LINKER:--defsym=LLVMInitialize${backend}${part}=LLVMInitializeX86${part})
  endforeach()
endforeach()

add_library(LLVM INTERFACE)
target_link_libraries(LLVM INTERFACE
  ${llvm_archives} ${LLVM_LIBRARY_DIRS}/libz.a ${TDKIT_ZSTD} -l:libstdc++.a ${CMAKE_DL_LIBS} m rt)
# PyTorch and Triton bring their own LLVM and C++ library into the process, so ours stay hidden.
target_link_options(LLVM INTERFACE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
