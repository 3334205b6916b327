add_library(tdkit_dialect OBJECT
  dialects.c ir_arith.c ir_build.c ir_ops.c ir_shapes.c ir_text.c ir_types.c ir_values.c
  marks.c ops.c)
target_link_libraries(tdkit_dialect PUBLIC tdkit_mlir tdkit_base)
# As a system directory, so that warnings and the linter leave generated code alone.
target_include_directories(tdkit_dialect SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)

# Adds the dialect `name`, defined by name/<Class>Ops.td and name/<Class>.cpp. Its generated code is
# "dialect/name/<Class>{Dialect,Enums,Types,Ops}.{h,cpp}.inc".
function(tdkit_add_dialect name class)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}/${class}Ops.td)
  set(folder ${PROJECT_BINARY_DIR}/generated/dialect/${name})
  file(MAKE_DIRECTORY ${folder})
  set(files Dialect.h Dialect.cpp Enums.h Enums.cpp Types.h Types.cpp Ops.h Ops.cpp)
  set(generators dialect-decls dialect-defs enum-decls enum-defs typedef-decls typedef-defs
                 op-decls op-defs)
  foreach(file generator IN ZIP_LISTS files generators)
    set(output ${folder}/${class}${file}.inc)
    add_custom_command(
      OUTPUT ${output}
      COMMAND mlir-tblgen ${source} -gen-${generator} -dialect=${name} -typedefs-dialect=${name}
              -I${PROJECT_SOURCE_DIR} "-I$<JOIN:${MLIR_INCLUDE_DIRS},;-I>"
              --write-if-changed -o ${output} -d ${output}.d
      DEPENDS ${source}
      DEPFILE ${output}.d
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(tdkit_dialect PRIVATE ${output})
  endforeach()
  target_sources(tdkit_dialect PRIVATE ${name}/${class}.cpp)
endfunction()

tdkit_add_dialect(td Td)
target_sources(tdkit_dialect PRIVATE td/TdFold.cpp td/TdVerify.cpp)
tdkit_add_dialect(tile Tile)
tdkit_add_dialect(cpu Cpu)
tdkit_add_dialect(tt Tt)

add_subdirectory(builder)
