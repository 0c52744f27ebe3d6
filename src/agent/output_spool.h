/* An attempt's output, held until the coordinator has it on its disk. The newest is in memory, and
 * the rest in an unlinked file. */
#pragma once

#include "wire/message.h"

/* Memory is used up to here only if the file can take no more. */
#define SPOOL_MEMORY_BYTES (8 * MIB)
#define SPOOL_FILE_BYTES (256 * MIB)

/* A position counts the bytes of all chunks so far, with their headers. */
struct spool {
    const char *folder; /* for the file; NULL to drop the oldest output when memory is used up */
    int fd;
    int64_t file_bytes;  /* the file is a ring of this size */
    int64_t file_origin; /* the position of its first byte */
    struct buf memory;
    struct buf chunk; /* the last that was read from the file */

    int64_t first; /* the position of the oldest chunk that is held */
    int64_t unsent;
    int64_t in_memory;             /* those before this position are in the file */
    int64_t offsets[STREAM_COUNT]; /* of each stream's next byte */
};

/* It borrows `folder`. */
struct spool spool_new(const char *folder);

void spool_add(struct spool *spool, enum stream stream, struct bytes data);

/* True if the task must wait for a receipt. What is added all the same is kept. */
bool spool_is_full(const struct spool *spool);

/* The position of the next chunk to be added. */
int64_t spool_end(const struct spool *spool);

/* Fills in all but the id from the oldest unsent chunk, which then counts as sent. The data is
 * valid until the next call on the spool. False if all is sent. */
bool spool_next(struct spool *spool, struct output *output);

/* Counts everything as unsent, for a new connection. */
void spool_rewind(struct spool *spool);

/* Forgets what lies before these offsets. */
void spool_release(struct spool *spool, const int64_t offsets[STREAM_COUNT]);

void spool_free(struct spool *spool);
