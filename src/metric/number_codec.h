/* Compact encodings for the journal, which stores many small numbers. Like those of
 * wire/binary_codec.h, each function encodes or decodes according to the codec. */
#pragma once

#include "wire/binary_codec.h"

/* A varint: one byte for every seven bits. */
void number_codec_unsigned(struct codec *codec, uint64_t *value);

/* A varint for a count, with a negative one stored as 0. Returns the count that was coded. */
int64_t number_codec_count(struct codec *codec, int64_t value);

/* Codes a double exactly. One that was printed with few digits takes two or three bytes. */
void number_codec_real(struct codec *codec, double *value);

/* Codes a string. A decoded string is never NULL, and the caller frees it. */
void number_codec_text(struct codec *codec, char **text);
