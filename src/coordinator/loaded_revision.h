/* One revision of a run's file, parsed, with its metric rules and its source of tasks. */
#pragma once

#include "engine/state.h"
#include "store/store.h"
#include "wire/submission.h"

/* The last result of api/auto_saving.h, and the run's `attempts_ms` at that time. */
struct auto_saving_cache {
    double share;
    int64_t attempts_ms;
};

struct revision {
    struct revision_record record;
    struct submission submission; /* points into the record */
    json_t *provenance;           /* NULL until revision_provenance() */
    struct strlist images;        /* the record's, parsed */
    struct strlist threads;       /* the record's, parsed; see thread_share.h */
    struct spec *spec;
    struct metric_rules *metric;
    struct task_source *source; /* NULL until revision_apply(), as is `stopper` */
    struct stopper *stopper;
    struct auto_saving_cache auto_saving;
    int holders; /* besides its owner; each calls revision_free() too, and the last one frees it */
};

/* Takes the record's contents, and zeroes it. ERR_INVALID if the file does not parse. */
MUST_CHECK int revision_open(struct revision_record *record, struct revision **out,
                             struct error *err);

MUST_CHECK int revision_load(struct store *store, int64_t id, struct revision **out,
                             struct error *err);

void revision_free(struct revision *revision);
DEFINE_AUTO(struct revision, revision_free)

/* Returns a new JSON object that says what produced the revision's results. It is empty for a
 * revision of store format 1, and any member may be missing or null:
 *
 * - "git": an object with "commit" and "dirty".
 * - "files": a short digest for each path of the code, unless there are very many.
 * - "scripts": a digest of the scripts, for a run that has `prepare` and no copy of its code.
 * - "interpreter": see platform/interpreter_record.h.
 * - "keeps_image": true if the revision was made without reading the file again.
 * - "given_over": for a setting that came without an update, a digest of the file at that time. */
json_t *revision_parse_provenance(const struct submission *submission);

/* Like revision_parse_provenance(), but the object is parsed once and belongs to the revision. */
const json_t *revision_provenance(struct revision *revision);

/* Returns a new JSON object: "provenance" as docs/reference/json.md describes it. */
json_t *revision_describe(struct revision *revision);

/* Tells the source of the trials that `warm_start` took from an earlier run, and returns how many
 * there are. */
int64_t revision_tell_warm_start(const struct submission *submission, const struct spec *spec,
                                 struct task_source *source);

/* Makes this the revision that the engine goes by, and replays the trials so far. The engine
 * borrows from the revision until another is applied. */
MUST_CHECK int revision_apply(struct revision *revision, struct engine *engine, struct store *store,
                              struct error *err);

/* True if the code, its folder, its configuration file, the interpreter or the image differs. */
bool revision_changes_code(struct revision *current, struct revision *next);

/* False if a service's replicas of `current` can go on unchanged under `next`. */
bool revision_changes_replicas(struct revision *current, struct revision *next);

/* Returns the position in the source of parameters at which the run goes on under `next`. */
int64_t revision_carry_cursor(const struct revision *current, const struct revision *next,
                              const struct run_record *run);

/* Adjusts the run's record for going on under `next`. ERR_INVALID if its results would lose their
 * meaning. */
MUST_CHECK int revision_carry_over(struct revision *current, struct revision *next,
                                   struct run_record *run, struct error *err);

/* True if the tasks that have run must be scored anew under the next revision. */
bool revision_changes_scores(const struct revision *current, const struct revision *next);
