# TDKIT_SANITIZE builds our C with Clang's sanitizers. scripts/sanitize and scripts/fuzz use it.
#
# The C++ stays as it is: it is mostly MLIR's templates, which must match the uninstrumented
# library. So it need not be compiled twice, and TDKIT_BORROW_CXX takes its objects from a plain
# build of the same checkout.
set(TDKIT_SANITIZE "" CACHE STRING "What to give -fsanitize=, such as address,undefined or thread")
set(TDKIT_BORROW_CXX "" CACHE PATH "A finished build whose C++ objects this one uses")

if(TDKIT_BORROW_CXX)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_LIST_DIR}/borrow-object ${TDKIT_BORROW_CXX})
endif()

if(NOT TDKIT_SANITIZE)
  return()
endif()
if(NOT CMAKE_C_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "TDKIT_SANITIZE needs Clang: pass -DCMAKE_C_COMPILER=clang-22 --fresh.")
endif()

add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-fsanitize=${TDKIT_SANITIZE};-fno-sanitize-recover=all>"
  "$<$<COMPILE_LANGUAGE:C>:-fno-omit-frame-pointer;-gline-tables-only>")
add_link_options(-fsanitize=${TDKIT_SANITIZE})
