/* Finds named numbers in a task's output or in a file that it writes. This is the entry point of
 * the parsers in this folder. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/span.h"
#include "base/strlist.h"

#define METRIC_MAX_LINE (64 * KIB)
#define METRIC_MAX_NAME 128
#define METRIC_MAX_PER_LINE 256

/* In the stream of a followed file, this byte says that the file starts again. An unfinished line
 * before it is dropped, and a new CSV header is expected. */
#define METRIC_FILE_RESTART '\f'

/* What to look for. All the readers of a run share one set of rules. */
struct metric_rules;

/* Makes rules from `metric.name`, `metric.step` and `metric.pattern`, which are copied and may be
 * NULL. Readers find every name; `name` and `step` matter only if they have unusual characters.
 * The names that `pattern` defines come from it alone, and it is not used on CSV or JSON Lines.
 * Fails with ERR_INVALID if the pattern is malformed. */
MUST_CHECK int metric_rules_new(const char *name, const char *step, const char *pattern,
                                struct metric_rules **out, struct error *err);

/* Names a further metric, so that it is found even if it has unusual characters. */
void metric_rules_want(struct metric_rules *rules, const char *name);

/* Returns the names of all wanted metrics. The rules own the list. */
const struct strlist *metric_rules_names(const struct metric_rules *rules);

/* True if `name` comes from the pattern alone. */
bool metric_rules_pattern_defines(const struct metric_rules *rules, const char *name);

void metric_rules_free(struct metric_rules *rules);
DEFINE_AUTO(struct metric_rules, metric_rules_free)

/* How a value was written. The numbers are stored, so only append to this list. */
enum value_form {
    VALUE_LOOSE = 1 << 0,        /* with no clear separator after its name: loss 3, cuda:0 */
    VALUE_RUNNING_MEAN = 1 << 1, /* the 40.0 of "75.0 (40.0)" on a batch's line */
    VALUE_PATTERN = 1 << 2,      /* matched by `metric.pattern` */
    VALUE_POSITION = 1 << 3,     /* how far a pass over the data has got: the 11 of [11/500] */
    VALUE_TOTAL = 1 << 4, /* the 500 of [11/500] or the 10 of Epoch 3/10; follows its count */
    VALUE_CELL = 1 << 5,  /* in a table, under a header row */
};

/* Values of these forms are not metrics and have no real name. */
#define VALUE_UNNAMED (VALUE_POSITION | VALUE_TOTAL)

struct metric_value {
    const char *name; /* printable UTF-8 */
    double value;     /* may be NaN or infinite */
    unsigned form;    /* enum value_form bits */
    struct span text; /* the part of the line that it was parsed from; empty if unknown */
    struct span head; /* the "accuracy" of "accuracy on the test set: 0.9", or empty */
};

struct metric_line {
    struct span text;
    struct span heading;  /* an earlier line that describes this one, or empty */
    struct span file;     /* the path of the found file that it comes from, or empty */
    struct span unparsed; /* text in the place of the metric's number, or empty */
    const struct metric_value *values;
    size_t count;
};

/* Receives each line that has values or unparsed text. The line is valid only during the call. */
struct metric_sink {
    void (*on_line)(void *context, const struct metric_line *line);
    void *context;
};

enum metric_input {
    METRIC_OUTPUT, /* stdout or stderr */
    METRIC_FILE,   /* CSV or JSON Lines */
};

/* Reads one stream in bounded memory. How the bytes are split between calls makes no difference. */
struct metric_reader;

/* The rules must outlive the reader. */
struct metric_reader *metric_reader_new(const struct metric_rules *rules, enum metric_input input);

void metric_reader_free(struct metric_reader *reader);
DEFINE_AUTO(struct metric_reader, metric_reader_free)

/* Parses more of the stream and passes each complete line to the sink. */
void metric_reader_feed(struct metric_reader *reader, const char *data, size_t len,
                        struct metric_sink sink);

/* Ends the stream, and passes a last line that has no newline to the sink. */
void metric_reader_finish(struct metric_reader *reader, struct metric_sink sink);

/* Passes the unfinished line, such as a progress bar, to the sink without consuming it. It does
 * nothing for METRIC_FILE. */
void metric_reader_peek(struct metric_reader *reader, struct metric_sink sink);

/* Tells the reader that bytes were lost here. It drops the unfinished line and the next partial
 * one. */
void metric_reader_skip(struct metric_reader *reader);

/* Appends the state that a new reader needs to continue from this byte. It is stored with the run,
 * so its format must stay readable. */
void metric_reader_save(const struct metric_reader *reader, struct buf *out);

/* Replaces the reader's state with a saved one. Damaged bytes do no harm. */
void metric_reader_restore(struct metric_reader *reader, const char *data, size_t len);
