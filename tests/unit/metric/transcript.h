/* What a reader finds, as text that is easy to compare: "a=1 b=2\n" for each line with values. A
 * loose value is a~1, a position @3 and a total /10. */
#pragma once

#include "metric/parse/reader.h"

struct setup {
    const char *name;
    const char *step;
    const char *pattern;
    enum metric_input input;
};

struct example {
    const char *text;
    const char *transcript;
};

struct metric_rules *setup_rules(struct setup setup);

struct metric_sink transcript_sink(struct buf *transcript);

/* Reads a whole stream, fed in one piece. */
void transcribe(struct setup setup, const char *data, size_t len, struct buf *transcript);

/* Fails unless the stream gives `expected` in one piece, byte by byte, and byte by byte through a
 * new reader each time, restored from the one before. */
void assert_transcript(struct setup setup, const char *data, size_t len, const char *expected);

void assert_each_example(struct setup setup, const struct example *examples, size_t count);
#define assert_examples(setup, examples) assert_each_example(setup, examples, ARRAY_LEN(examples))
