/* Reads a typed value from a node. On failure each function returns -1 with an ERR_INVALID that
 * gives the node's location and what was expected there. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "yaml/node.h"

/* Records "expected WHAT, got ...". The macro expected() also evaluates to -1. */
void expect_record_error(struct error *err, const struct node *node, const char *what);
#define expected(err, node, what) (expect_record_error(err, node, what), -1)

/* Accepts any scalar, and gives its text as it was written. The text belongs to the node. */
MUST_CHECK int expect_text(const struct node *node, const char **out, struct error *err);

MUST_CHECK int expect_bool(const struct node *node, bool *out, struct error *err);
MUST_CHECK int expect_real(const struct node *node, double *out, struct error *err);

/* Accepts any whole number, even one written as 1e3. */
MUST_CHECK int expect_int(const struct node *node, int64_t *out, struct error *err);

/* Accepts any value that JSON can hold, and gives a new reference. Words such as `yes`, which YAML
 * 1.1 reads as booleans, add a warning. */
MUST_CHECK int expect_json(const struct node *node, struct strlist *warnings, json_t **out,
                           struct error *err);

/* Builds the remedy for an unknown word. Set `suggestion.typed` to that word, and then offer each
 * valid one. */
struct alternatives {
    struct suggestion suggestion;
    struct buf text;
};

void alternatives_offer(struct alternatives *alternatives, const char *word);

/* Returns `did you mean "x"?` if a valid word is similar, and otherwise `use one of x, y`. Call it
 * only once. The text belongs to `alternatives`. */
const char *alternatives_remedy(struct alternatives *alternatives);

void alternatives_free(struct alternatives *alternatives);
DEFINE_AUTO_STRUCT(struct alternatives, alternatives_free)
