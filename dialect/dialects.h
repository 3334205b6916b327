// The dialects that tdkit uses, and the types of its own, for C.
#ifndef TDKIT_DIALECT_DIALECTS_H
#define TDKIT_DIALECT_DIALECTS_H

#include <mlir-c/IR.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// The newest `td.version` that we read.
enum { IR_TD_VERSION = 1 };

void ir_register_dialects(MlirDialectRegistry registry);
void ir_load_dialects(MlirContext context);

// Given the wrong kind of type, these accessors and ir_desc_type return the null type.
bool ir_is_ptr(MlirType type);
MlirType ir_ptr_type(MlirType pointee);
MlirType ir_pointee(MlirType ptr);

bool ir_is_desc(MlirType type);
MlirType ir_desc_type(MlirType block_tensor);
MlirType ir_desc_block(MlirType desc);

// Each of our dialects' part of ir_register_dialects.
void ir_register_td(MlirDialectRegistry registry);
void ir_register_tile(MlirDialectRegistry registry);
void ir_register_cpu(MlirDialectRegistry registry);
void ir_register_tt(MlirDialectRegistry registry);

#ifdef __cplusplus
}
#endif

#endif  // TDKIT_DIALECT_DIALECTS_H
