/* A journal holds every number that a task has reported, in order, across its attempts. Curves and
 * scores are computed from it, so the metric can be chosen or changed afterwards.
 *
 * Its bytes are stored with the run, and their format must stay readable. Only journal_filter()
 * and journal_truncate() rewrite them; every other call appends. */
#pragma once

#include "metric/line_kind.h"
#include "metric/script_progress.h"

/* How many sources can have counters of their own: the output, the logger and each file. */
#define JOURNAL_STREAMS 8

/* No time on a worker's clock is later, so that sums of such times cannot overflow. */
#define JOURNAL_MAX_MS (INT64_MAX / 4)

/* The numbers of one line. */
struct journal_row {
    size_t kind;
    int64_t number;  /* counts from 1 across all kinds */
    int64_t dropped; /* how many rows of its kind downsampling removed just before it */
    int64_t at_ms;
    int64_t written_ms;   /* on the worker's wall clock, or 0 if that is not known */
    const double *values; /* one for each field of its kind */
    struct script_progress progress;
};

/* Marks the start of an attempt other than the first. */
struct journal_restart {
    int64_t attempt;
    int64_t kept_row;   /* the last row that the restored checkpoint accounts for */
    int64_t save;       /* the `id` of the save that it holds, or 0 */
    bool from_scratch;  /* nothing was restored, so no earlier row counts */
    bool may_ignore;    /* only working files were restored, and the script may never read them */
    bool awaits_report; /* the first report after `kept_row` may belong to that save */
};

/* Marks a commit that holds a new save. The times and the name are as in its notice. */
struct journal_save {
    int64_t id;
    int64_t saved_ms;
    int64_t first_saved_ms;
    int64_t unwatched_ms;
    int64_t name;
    bool answers_stop;
};

enum entry_type {
    ENTRY_RESTART,
    ENTRY_STARTED_OVER, /* the attempt that just ended had ignored its restored files */
    ENTRY_SAVE,
    ENTRY_ROW,
};

struct journal_entry {
    enum entry_type type;
    union {
        struct journal_restart restart;
        struct journal_save save;
        struct journal_row row;
    };
};

/* A kind of line, with totals of its rows in this journal. */
struct journal_kind {
    struct line_kind kind;
    size_t stream;
    int step_field; /* the index of the field that `metric.step` names, or -1 */
    int64_t count;  /* of its rows, including dropped ones */
    int64_t kept;
    size_t bytes;
    int64_t last_row;
    double *last_values;
};

/* A position in a journal. A zeroed cursor is at the start. */
struct journal_cursor {
    size_t offset;
    int64_t number;
    int64_t at_ms;
    int64_t written_ms;
    unsigned active_streams; /* a bit for each stream that has had a row in this attempt */
    struct script_progress progress[JOURNAL_STREAMS];
    double values[METRIC_MAX_PER_LINE];
};

struct journal {
    struct buf bytes;
    size_t unchanged; /* the owner sets this to what it has saved; a rewrite resets it to 0 */
    char *step;
    struct journal_kind *kinds;
    size_t kind_count;
    size_t field_count; /* in all kinds */
    bool has_resumed;   /* some attempt was given a save */
    struct journal_cursor end;
};

/* Initialises the journal and takes ownership of `bytes`, which may be empty. If they are damaged,
 * everything from the damage on is dropped. `step` is `metric.step`, or NULL. */
void journal_open(struct journal *journal, struct buf *bytes, const char *step);

void journal_free(struct journal *journal);
DEFINE_AUTO_STRUCT(struct journal, journal_free)

/* Appends a row. Returns the entry as journal_next() will read it, valid until the next change. */
struct journal_entry journal_add_line(struct journal *journal, const struct sourced_line *line,
                                      int64_t at_ms, int64_t written_ms);

/* Appends an entry that is no row, and returns it as journal_next() will read it. */
struct journal_entry journal_add_mark(struct journal *journal, struct journal_entry mark);

/* Reads the entry at the cursor and advances. Returns false at the end. A row's values belong to
 * the cursor and are valid until the next call. */
bool journal_next(const struct journal *journal, struct journal_cursor *cursor,
                  struct journal_entry *out);

/* Rewrites the journal with only the entries for which `keep` returns true, and only the kinds that
 * they use. `keep` is called for each entry in order, while the journal is still unchanged. */
void journal_filter(struct journal *journal,
                    bool (*keep)(void *context, const struct journal_entry *entry), void *context);

/* Drops everything from the first row after `row` or from the start of `attempt`, whichever comes
 * first. */
void journal_truncate(struct journal *journal, int64_t row, int64_t attempt);

/* Returns the value of the row's first field that has this form, or NaN if there is none. */
double journal_value_of_form(const struct journal *journal, const struct journal_row *row,
                             unsigned form);
