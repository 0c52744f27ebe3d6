/* Finds named numbers in what a task prints, or in a file that it writes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/span.h"

#define METRIC_MAX_LINE (64 * KIB)
#define METRIC_MAX_NAME 128
#define METRIC_MAX_PER_LINE 256

/* In a followed file's stream, this says that the file starts again: a cut line before it is
 * dropped, and a CSV header is expected anew. */
#define METRIC_FILE_RESTART '\f'

/* What to look for; one set serves all the readers of a run. */
struct metric_rules;

/* Any of the three may be NULL. Every name is found whatever `name` and `step` are, unless those
 * hold characters that no other name does. The names that `pattern` gives, which are those
 * of its named groups or else `name`, come from it alone; it is not used on a file. The strings are
 * copied. ERR_INVALID for a bad pattern. */
MUST_CHECK int metric_rules_new(const char *name, const char *step, const char *pattern,
                                struct metric_rules **out, struct error *err);

/* True if `name` comes from the pattern alone. */
bool metric_rules_pattern_gives(const struct metric_rules *rules, const char *name);

void metric_rules_free(struct metric_rules *rules);
DEFINE_AUTO(struct metric_rules, metric_rules_free)

/* How a value was written. These are stored, so add and never renumber. */
enum value_form {
    VALUE_LOOSE = 1 << 0,        /* with no sure sign between name and number: loss 3, cuda:0 */
    VALUE_RUNNING_MEAN = 1 << 1, /* the one in brackets, of 75.0 (40.0) on a batch's line */
    VALUE_PATTERN = 1 << 2,      /* `metric.pattern` gave it */
    VALUE_POSITION = 1 << 3,     /* how far a pass over the data has got: the 11 of [11/500] */
    VALUE_TOTAL = 1 << 4, /* the 500 of that, or the 10 of Epoch 3/10; it follows its count */
    VALUE_CELL = 1 << 5,  /* under a header row */
};

/* These are no metrics, and have no real name. */
#define VALUE_UNNAMED (VALUE_POSITION | VALUE_TOTAL)

struct metric_value {
    const char *name; /* printable UTF-8 */
    double value;     /* may be NaN or infinite */
    unsigned form;
    struct span text; /* the part of the line that gave it; empty if that is not known */
    struct span head; /* the "accuracy" of "accuracy on the test set: 0.9"; or empty */
};

struct metric_line {
    struct span text;
    struct span heading; /* a line above it that says what it is about; or empty */
    struct span file;    /* the path of the found file that it is from; or empty */
    struct span unread;  /* what stands in the named metric's place but is no number; or empty */
    const struct metric_value *values;
    size_t count;
};

/* Called for each line that has values, or unread text. It is valid during the call. */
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

void metric_reader_feed(struct metric_reader *reader, const char *data, size_t len,
                        struct metric_sink sink);

/* The stream has ended, so a last line without a newline counts. */
void metric_reader_finish(struct metric_reader *reader, struct metric_sink sink);

/* Gives the values of the line being drawn, such as a progress bar, and changes nothing. A file
 * has no such line. */
void metric_reader_peek(struct metric_reader *reader, struct metric_sink sink);

/* Bytes were lost here: drops the line so far and whatever of a line comes next. */
void metric_reader_skip(struct metric_reader *reader);

/* Saves what a new reader needs to go on from this byte. The bytes are stored with the run, so
 * their format is kept. Restoring takes any bytes without harm. */
void metric_reader_save(const struct metric_reader *reader, struct buf *out);
void metric_reader_restore(struct metric_reader *reader, const char *data, size_t len);
