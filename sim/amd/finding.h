// A finding is the reason that a call to the simulator failed: a fault in the kernel, such as a
// race or a stray address, or a bad call.
#ifndef TDKIT_SIM_AMD_FINDING_H
#define TDKIT_SIM_AMD_FINDING_H

#include <stdbool.h>

typedef struct {
  char message[1024];  // Empty if nothing was found.
} finding_t;

// Keeps the first finding, since later ones tend to follow from it. Returns false.
__attribute__((format(printf, 2, 3))) bool finding_report(finding_t *finding, const char *format,
                                                          ...);

static inline bool finding_exists(const finding_t *finding) { return finding->message[0] != '\0'; }

#endif
