/* Text with placeholders, parsed and checked once so that filling it in is cheap. */
#pragma once

#include "spec/launch/builtin_placeholders.h"

enum part_kind {
    TEMPLATE_PART_TEXT,
    TEMPLATE_PART_PARAMETER,
    TEMPLATE_PART_PLACEHOLDER,
    TEMPLATE_PART_ENVVAR,
    TEMPLATE_PART_VOLUME,
};

struct template_part {
    enum part_kind kind;
    const char *text; /* literal text, or the name of a parameter or variable */
    const struct parameter *parameter;
    const struct placeholder *placeholder;
    const struct spec_volume *volume;
    struct template_part *next;
};

/* One word of a command, or one value of `env`. A command and `env` are both linked lists of
 * templates. */
struct template
{
    const struct node *node; /* where it was written; in `env`, its key is the variable */
    struct template_part *parts;
    unsigned uses; /* of enum placeholder_use */
    struct template *next;
};

enum template_flags {
    TEMPLATE_WORD = 1 << 0,    /* of a command, so it may be a macro that makes many words */
    TEMPLATE_FIRST = 1 << 1,   /* the word that names the program */
    TEMPLATE_PREPARE = 1 << 2, /* no parameters, items or prepared folder exist yet */
    TEMPLATE_MACROS = 1 << 3,  /* not the user's text, so no parameter hides a macro in it */
    TEMPLATE_LITERAL = 1 << 4, /* has no placeholders */
    TEMPLATE_RESUME = 1 << 5,  /* of `resume_args` */
    TEMPLATE_FINISH = 1 << 6,  /* of `finish`, where a parameter is ${best.NAME} */
};

/* Parses `text`, which came from `node`, into the spec's arena. The spec's parameters, secrets and
 * volumes must have been read. ERR_INVALID for a placeholder that is unknown or cannot work here.
 */
MUST_CHECK int template_parse(struct spec *spec, const struct node *node, const char *text,
                              unsigned flags, struct template **out, struct error *err);

/* Returns the union of the `uses` of a list of templates. */
unsigned template_uses(const struct template *list);

/* True if the literal text of a template in the list holds `text`. */
bool template_mentions(const struct template *list, const char *text);

/* True if a template in the list passes on `parameter`, or a group that it is in. */
bool template_passes(const struct template *list, const struct parameter *parameter);
