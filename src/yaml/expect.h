/* Takes a typed value from a node, or says what was expected there. Errors are ERR_INVALID. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "yaml/node.h"

/* Records "expected WHAT, got ...". */
void expect_record_error(struct error *err, const struct node *node, const char *what);
#define expected(err, node, what) (expect_record_error(err, node, what), -1)

/* Any scalar, as it was spelled. */
MUST_CHECK int expect_text(const struct node *node, const char **out, struct error *err);

MUST_CHECK int expect_bool(const struct node *node, bool *out, struct error *err);
MUST_CHECK int expect_real(const struct node *node, double *out, struct error *err);

/* A whole number, even one written as 1e3. */
MUST_CHECK int expect_int(const struct node *node, int64_t *out, struct error *err);

/* Any value that JSON can hold, as a new reference. */
MUST_CHECK int expect_json(const struct node *node, struct strlist *warnings, json_t **out,
                           struct error *err);

/* Gathers the remedy for a word that is not known. Set `suggestion.typed`, then offer each word
 * that is. */
struct alternatives {
    struct suggestion suggestion;
    struct buf text;
};

void alternatives_offer(struct alternatives *alternatives, const char *word);

/* `did you mean "x"?`, or else `use one of x, y`. Call it once; it belongs to `alternatives`. */
const char *alternatives_remedy(struct alternatives *alternatives);

void alternatives_free(struct alternatives *alternatives);
DEFINE_AUTO_STRUCT(struct alternatives, alternatives_free)
