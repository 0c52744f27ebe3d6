#include "wire/log_chunk.h"

void log_chunk_code(struct codec *codec, struct log_chunk *piece)
{
    codec_int(codec, &piece->attempt);
    codec_int(codec, &piece->position);
    piece->stream = codec_choice(codec, piece->stream, STREAM_COUNT);
    codec_bytes(codec, &piece->data);
}
