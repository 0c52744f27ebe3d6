/* Buffers an attempt's output until the coordinator has stored it. The newest output is in
 * memory, and the rest in an unlinked file. */
#pragma once

#include "wire/message.h"

/* Memory grows to this size only when the file can take no more. */
#define SPOOL_MEMORY_BYTES (8 * MIB)
#define SPOOL_FILE_BYTES (256 * MIB)

/* A position is a count of the bytes of all chunks so far, including their headers. */
struct spool {
    /* where to create the file; NULL to drop the oldest output when memory is full */
    const char *folder;
    int fd;
    int64_t file_bytes;  /* the file is a ring of this size */
    int64_t file_origin; /* the position of its first byte */
    struct buf memory;
    struct buf chunk; /* the last chunk that was read from the file */

    int64_t first; /* the position of the oldest chunk that is held */
    int64_t unsent;
    int64_t in_memory;             /* chunks before this position are in the file */
    int64_t offsets[STREAM_COUNT]; /* of each stream's next byte */
};

/* `folder` is borrowed, and may be NULL. */
struct spool spool_new(const char *folder);

void spool_add(struct spool *spool, enum stream stream, struct bytes data, int64_t written_ms);

/* True if the task's output should be paused until the coordinator acknowledges some. Data that
 * is added anyway is still kept. */
bool spool_is_full(const struct spool *spool);

/* Returns the position of the next chunk to be added. */
int64_t spool_end(const struct spool *spool);

/* Fills in `output`, except its id, from the oldest unsent chunk, and marks that as sent. The
 * data is valid until the next call on the spool. Returns false if everything has been sent. */
bool spool_next(struct spool *spool, struct output *output);

/* Marks everything as unsent, for a new connection. */
void spool_rewind(struct spool *spool);

/* Discards the output before these offsets. */
void spool_release(struct spool *spool, const int64_t offsets[STREAM_COUNT]);

void spool_free(struct spool *spool);
