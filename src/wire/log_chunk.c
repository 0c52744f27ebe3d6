#include "wire/log_chunk.h"

void log_chunk_code(struct codec *codec, struct log_chunk *chunk)
{
    codec_int(codec, &chunk->attempt);
    codec_int(codec, &chunk->position);
    chunk->stream = codec_choice(codec, chunk->stream, STREAM_COUNT);
    codec_bytes(codec, &chunk->data);
}
