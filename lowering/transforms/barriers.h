// Keeps memory accesses in program order on a target whose waves or cores run apart, by putting a
// td.barrier between any two whose order matters. The target says which those are.
//
//   td.scatter %p, %x              td.scatter %p, %x
//   scf.for ... {                  td.barrier            // Once, and not in each iteration.
//     %y = td.gather %p      =>    scf.for ... {
//     td.scatter %q, %y              %y = td.gather %p
//   }                                td.scatter %q, %y
//                                    td.barrier          // Before the next iteration's write.
//                                  }
#ifndef TDKIT_LOWERING_TRANSFORMS_BARRIERS_H
#define TDKIT_LOWERING_TRANSFORMS_BARRIERS_H

#include "lowering/analysis/aliasing.h"
#include "lowering/pass.h"

// The `parameter` of a site that touches only a buffer on the chip.
enum { SITE_ON_CHIP = PROVENANCE_UNKNOWN - 1 };

typedef struct {
  // Whether `later` must wait for `earlier`, whose op may be null (see sites_with).
  bool (*must_wait)(arena_t *arena, const site_t *earlier, const site_t *later);
  // The mark of an op that has a barrier inside, after which it only reads its buffer on the chip.
  // NULL if there are no such ops.
  const char *buffer_mark;
} barrier_rules_t;

void barriers_insert(pass_t *pass, MlirOperation function, const barrier_rules_t *rules);

#endif
