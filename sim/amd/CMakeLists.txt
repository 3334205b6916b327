# The gfx942 simulator, as a stand-in for the HIP library. Of LLVM it uses only the disassembler.
add_library(tdkit_sim_gfx942 SHARED
  address_space.c alu.c alu_bind.c banks.c code_object.c control.c decoder.c dispatch.c dpp.c
  finding.c global.c graphs.c hip.c instruction.c lanes.c lds.c metadata.c mfma.c opcodes.c
  profile.c races.c startup.c streams.c transfer.c waits.c wave.c)
target_include_directories(tdkit_sim_gfx942 SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(tdkit_sim_gfx942 PRIVATE tdkit_sim_common tdkit_base LLVM m)
# The loops over lanes need vectorising, and a multiply and an add must stay two roundings.
target_compile_options(tdkit_sim_gfx942 PRIVATE -O3 -ffp-contract=off -fno-math-errno)
# With the real HIP in the process, calls between our own hip* functions must not reach it.
target_link_options(tdkit_sim_gfx942 PRIVATE -Wl,-Bsymbolic)
