/* Short encodings of numbers, for a codec that stores many. */
#pragma once

#include "wire/codec.h"

/* One byte for each seven bits. */
void number_codec_unsigned(struct codec *codec, uint64_t *value);

/* The same for a value that is not negative; it returns the one decoded. */
int64_t number_codec_count(struct codec *codec, int64_t value);

/* Exact. A number that was printed with few digits takes two or three bytes. */
void number_codec_real(struct codec *codec, double *value);

/* Decoded text is the caller's to free, and is never NULL. */
void number_codec_text(struct codec *codec, char **text);
