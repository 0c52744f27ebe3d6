/* The runs of this machine or of one namespace, and which of them a name means.
 *
 * Each run has a fixed name. One that is named after a title is TITLE-N, and the title alone means
 * the newest of those. --name and the first service of a title take a name without a number, which
 * means that run only. drover 0.1 stored the first run of a title under the title itself: that one
 * answers to TITLE-1, and is called so once it has a namesake. */
#pragma once

#include "base/strlist.h"
#include "home/home.h"
#include "platform/run_origin.h"

struct run_names_run {
    const char *stored_name; /* of its folder and its objects */
    struct run_origin origin;
    bool is_remote; /* its folder here only refers to state that is kept elsewhere */

    /* run_names_assign_names() sets these. */
    const char *name;     /* the fixed one */
    const char *numbered; /* TITLE-1, for a legacy run that is stored under its title; or NULL */
    int64_t number;       /* among the runs of its title */
};

/* A zeroed catalog is empty. */
struct run_names {
    struct run_names_run *runs;
    size_t len;
    struct arena arena; /* for the runs' text */
};

/* Fills an empty catalog with this machine's runs: all for a NULL `name`, and otherwise at least
 * those that bear on that name. */
MUST_CHECK int run_names_read_home(const char *name, struct run_names *catalog, struct error *err);

/* Call it once, after the last run has been added. */
void run_names_assign_names(struct run_names *catalog);

enum name_match {
    MATCH_NEWEST,  /* a title means its newest run, and no name the current folder's latest */
    MATCH_CERTAIN, /* a title means its only run */
    MATCH_EXACT,   /* only a fixed or a stored name counts */
};

struct run_query {
    const char *name; /* NULL only for MATCH_NEWEST */
    const char *on;   /* a profile, or NULL for wherever this machine remembers the run to be */
    enum name_match match;
    const char *except; /* the fixed name of a run that a title must not mean, or NULL */
};

/* Gives the run that is meant, or NULL, and says on stderr if its name is another than the one
 * asked for. ERR_CONFLICT lists the candidates for a name that is not certain. */
MUST_CHECK int run_names_choose(const struct run_names *catalog, const struct run_query *query,
                                const struct run_names_run **out, struct error *err);

/* Appends every run's fixed name, and with `titles` each title once. */
void run_names_add_names(const struct run_names *catalog, bool titles, struct strlist *names);

/* The name or title that `name` may be a misspelling of, or NULL. */
const char *run_names_suggest(const struct run_names *catalog, const char *name);

struct new_run {
    const char *name;   /* exactly; or NULL */
    const char *title;  /* any text to name it after otherwise */
    const char *folder; /* of its file */
    bool is_service;    /* it is reached by its name, so that has a number only if need be */
};

/* Makes the folder of a new run on this machine, with its origin. `remote` has the runs of the
 * namespace that it goes to, and is empty for a local one. */
MUST_CHECK int run_names_claim(const struct new_run *run, const struct run_names *remote,
                               struct claim *claim, struct error *err);

/* Makes the folder of a run that has its name already. ERR_CONFLICT if that means another here. */
MUST_CHECK int run_names_claim_exactly(const char *name, struct claim *claim, struct error *err);

void run_names_free(struct run_names *catalog);
DEFINE_AUTO_STRUCT(struct run_names, run_names_free)
