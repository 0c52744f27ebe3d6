/* Watches an attempt's folders, and says when a copy of them is worth committing. */
#pragma once

#include "agent/checkpoint/checkpoint_detect.h"

/* A copy is begun at the first pause, which may yet turn out to lie between two files of one save.
 */
enum copy_state {
    COPY_NONE,
    COPY_DOUBTFUL, /* it may be committed only if the folder is still the same by then */
    COPY_WHOLE,    /* a marker or a long pause shows it to be a save, whatever comes after */
    COPY_SPOILED,  /* the folder changed too soon */
};

struct checkpoint {
    struct save_source source;
    struct tree committed; /* the folder as the coordinator has it */
    struct tree seen;      /* the folder at the last look */
    struct tree copied;    /* the folder as the copy that is under way has it */
    enum copy_state copy;
    int64_t committed_id; /* 0 for none */
    int64_t seen_since_ms;
    int64_t sides_since_ms; /* the same, with the side parts */
    int64_t dirty_since_ms; /* NEVER_MS while there is nothing to commit */
    int64_t next_look_ms;
    int64_t rest_until_ms;
    int64_t sides_rest_until_ms; /* for a copy that only they call for */
    struct save_size smallest;   /* of the saves so far; zeros if there were none */
    int64_t longest_pause_ms;
    int64_t failed_copies; /* in a row */
    bool was_open;         /* a changed file was, when checkpoint_is_due() last looked */
};

/* Starts to watch a folder that holds the checkpoint `restored_id`, or nothing if that is 0. */
MUST_CHECK int checkpoint_start(struct checkpoint *checkpoint, int64_t restored_id,
                                struct error *err);

/* Looks again. It is dirty if `seen` differs from what is committed, and holds a file. */
MUST_CHECK int checkpoint_look(struct checkpoint *checkpoint, bool *dirty, struct error *err);

/* True if less has been written than any save so far wrote, and too lately to be all of one. */
bool checkpoint_may_be_partial(const struct checkpoint *checkpoint);

/* For a running task, at `next_look_ms`: looks, and says whether to begin a copy now. */
bool checkpoint_is_due(struct checkpoint *checkpoint);

/* Takes `seen` as `copied`. From now on each look may change `copy`. */
void checkpoint_begin_copy(struct checkpoint *checkpoint);

/* The copy that began at `began_ms` has ended: under `id`, or 0 if it failed. */
void checkpoint_copied(struct checkpoint *checkpoint, int64_t id, int64_t began_ms);

void checkpoint_free(struct checkpoint *checkpoint);
