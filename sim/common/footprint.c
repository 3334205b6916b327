#include "sim/common/footprint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096, WORD_BITS = 64, PAGE_WORDS = PAGE_BYTES / WORD_BITS, BUCKETS = 4096 };

// One launch's accesses to one page. The history may hold several for the same page.
typedef struct page {
  struct page *next;
  uintptr_t base;
  uint64_t read[PAGE_WORDS], written[PAGE_WORDS];
  launch_id_t launch;
  char kernel[KERNEL_NAME_BYTES];
} page_t;

struct footprint {
  page_t *buckets[BUCKETS];
  size_t page_count;
  bool is_incomplete;
};

// The rows of a matrix are often a power of two apart, so the high bits must count too.
static size_t bucket_of(uintptr_t base) {
  uintptr_t number = base / PAGE_BYTES;
  return (number + (number / BUCKETS)) % BUCKETS;
}

// The bits of the word for the bytes from `first` on that lie in [begin, end).
static uint64_t bits_in_range(uintptr_t first, uintptr_t begin, uintptr_t end) {
  if (end <= first || begin >= first + WORD_BITS) return 0;
  uint64_t bits = begin > first ? UINT64_MAX << (begin - first) : UINT64_MAX;
  return end - first < WORD_BITS ? bits & ~(UINT64_MAX << (end - first)) : bits;
}

static void remove_page(footprint_t *footprint, page_t **link) {
  page_t *page = *link;
  *link = page->next;
  free(page);
  --footprint->page_count;
}

footprint_t *footprint_create(void) { return calloc(1, sizeof(footprint_t)); }

void footprint_destroy(footprint_t *footprint) {
  for (size_t i = 0; footprint && footprint->page_count > 0; ++i)
    while (footprint->buckets[i]) remove_page(footprint, &footprint->buckets[i]);
  free(footprint);
}

static page_t *find_or_add_page(footprint_t *footprint, uintptr_t base) {
  page_t **link = &footprint->buckets[bucket_of(base)];
  while (*link && (*link)->base != base) link = &(*link)->next;
  if (*link) return *link;
  page_t *page = *link = calloc(1, sizeof *page);
  if (!page) return NULL;
  page->base = base;
  ++footprint->page_count;
  return page;
}

void footprint_add(footprint_t *footprint, uintptr_t address, size_t bytes, bool writes) {
  uintptr_t end = address + bytes;
  for (uintptr_t first = address - (address % WORD_BITS); first < end; first += WORD_BITS) {
    page_t *page = find_or_add_page(footprint, first - (first % PAGE_BYTES));
    if (!page) {
      footprint->is_incomplete = true;
      return;
    }
    uint64_t *words = writes ? page->written : page->read;
    words[first % PAGE_BYTES / WORD_BITS] |= bits_in_range(first, address, end);
  }
}

bool footprint_is_complete(const footprint_t *footprint) { return !footprint->is_incomplete; }

static bool pages_clash(const page_t *now, const page_t *other, clash_t *out_clash) {
  for (size_t i = 0; i < PAGE_WORDS; ++i) {
    uint64_t bits = (now->written[i] & (other->read[i] | other->written[i])) |
                    (now->read[i] & other->written[i]);
    if (!bits) continue;
    int bit = __builtin_ctzll(bits);
    *out_clash = (clash_t){now->base + (i * WORD_BITS) + bit, now->written[i] >> bit & 1,
                           other->written[i] >> bit & 1, other->launch};
    memcpy(out_clash->other_kernel, other->kernel, sizeof other->kernel);
    return true;
  }
  return false;
}

// Clears the accesses of `earlier` that `later`, which is ordered after it, can stand for: whatever
// would clash with those also clashes with its own. So the history of one stream grows with the
// bytes that it touches, and not with its launches. Returns whether any access is left.
static bool supersede(page_t *earlier, const page_t *later) {
  uint64_t left = 0;
  for (size_t i = 0; i < PAGE_WORDS; ++i) {
    earlier->written[i] &= ~later->written[i];
    earlier->read[i] &= ~(later->written[i] | later->read[i]);
    left |= earlier->written[i] | earlier->read[i];
  }
  return left != 0;
}

// Keeps the clash at the lowest address, so that a report does not depend on the hashing.
static void look_for_clash(const page_t *now, const page_t *other, clash_t *lowest) {
  clash_t clash;
  if (pages_clash(now, other, &clash) && clash.address < lowest->address) *lowest = clash;
}

static void add_page(footprint_t *history, page_t *page, const progress_t *before,
                     clash_t *lowest) {
  page_t **link = &history->buckets[bucket_of(page->base)];
  while (*link) {
    page_t *other = *link;
    bool is_ordered = progress_covers(before, other->launch);
    if (other->base == page->base && !is_ordered) look_for_clash(page, other, lowest);
    if (other->base == page->base && is_ordered && !supersede(other, page))
      remove_page(history, link);
    else
      link = &other->next;
  }
  page->next = NULL;
  *link = page;
  ++history->page_count;
}

bool history_add(footprint_t *history, footprint_t *launch, launch_id_t id, const char *kernel,
                 const progress_t *before, clash_t *out_clash) {
  out_clash->address = UINTPTR_MAX;
  for (size_t i = 0; launch->page_count > 0; ++i) {
    for (page_t *page; (page = launch->buckets[i]); --launch->page_count) {
      launch->buckets[i] = page->next;
      page->launch = id;
      (void)snprintf(page->kernel, sizeof page->kernel, "%s", kernel);
      add_page(history, page, before, out_clash);
    }
  }
  return out_clash->address != UINTPTR_MAX;
}

// Makes `out_page` an access to the part of a range that lies in the page at `base`, if any does.
static bool range_in_page(uintptr_t base, uintptr_t address, size_t bytes, bool writes,
                          page_t *out_page) {
  if (base >= address + bytes || base + PAGE_BYTES <= address) return false;
  *out_page = (page_t){.base = base};
  uint64_t *words = writes ? out_page->written : out_page->read;
  for (size_t i = 0; i < PAGE_WORDS; ++i)
    words[i] = bits_in_range(base + (i * WORD_BITS), address, address + bytes);
  return true;
}

bool history_clashes(const footprint_t *history, uintptr_t address, size_t bytes, bool writes,
                     clash_t *out_clash) {
  out_clash->address = UINTPTR_MAX;
  page_t range;
  for (size_t i = 0; history->page_count > 0 && i < BUCKETS; ++i) {
    for (const page_t *page = history->buckets[i]; page; page = page->next) {
      if (range_in_page(page->base, address, bytes, writes, &range))
        look_for_clash(&range, page, out_clash);
    }
  }
  return out_clash->address != UINTPTR_MAX;
}

void history_forget_range(footprint_t *history, uintptr_t address, size_t bytes) {
  page_t range;
  for (size_t i = 0; history->page_count > 0 && i < BUCKETS; ++i) {
    for (page_t **link = &history->buckets[i]; *link;) {
      if (range_in_page((*link)->base, address, bytes, true, &range) && !supersede(*link, &range))
        remove_page(history, link);
      else
        link = &(*link)->next;
    }
  }
}

void history_forget_done(footprint_t *history, const progress_t *done) {
  for (size_t i = 0; history->page_count > 0 && i < BUCKETS; ++i) {
    for (page_t **link = &history->buckets[i]; *link;) {
      if (progress_covers(done, (*link)->launch))
        remove_page(history, link);
      else
        link = &(*link)->next;
    }
  }
}
