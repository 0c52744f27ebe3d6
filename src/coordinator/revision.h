/* A revision of a run's file, opened: parsed, with its metric rules and its source of tasks. */
#pragma once

#include "engine/ledger.h"
#include "store/store.h"
#include "wire/submission.h"

struct revision {
    struct revision_record record;
    struct submission submission; /* points into the record */
    struct spec *spec;
    struct metric_rules *metric;
    struct source *source; /* these two are NULL until revision_apply() */
    struct stopper *stopper;
};

/* Takes the record's contents, and zeroes it. */
MUST_CHECK int revision_open(struct revision_record *record, struct revision **out,
                             struct error *err);

MUST_CHECK int revision_load(struct store *store, int64_t id, struct revision **out,
                             struct error *err);

void revision_free(struct revision *revision);
DEFINE_AUTO(struct revision, revision_free)

/* Tells the source of the earlier run's trials, and returns how many there are. */
int64_t revision_tell_warm_start(const struct submission *submission, struct source *source);

/* Makes this the revision that the ledger goes by, which it must outlive. */
MUST_CHECK int revision_apply(struct revision *revision, struct ledger *ledger, struct store *store,
                              struct error *err);

/* For a service: false if the replicas of one are as good as those of the other. */
bool revision_changes_replicas(const struct revision *current, const struct revision *next);

/* Adjusts the run, for going on under `next`. ERR_INVALID if its results would lose their meaning.
 */
MUST_CHECK int revision_migrate(const struct revision *current, const struct revision *next,
                                struct run_record *run, struct error *err);
