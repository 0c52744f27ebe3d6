#include "image/tar_header_writer.h"

#include <string.h>

/* The start of the year 2000. Zero would break Python's zipfile, which rejects times before
 * 1980. */
#define FIXED_TIME 946684800

#define MAGIC "ustar  "
#define LONG_NAME 'L'
#define LONG_TARGET 'K'

struct header {
    char name[100];
    char mode[8];
    char user[8];
    char group[8];
    char size[12];
    char time[12];
    char checksum[8];
    char type;
    char target[100];
    char magic[sizeof(MAGIC)];
    char unused[247];
};
_Static_assert(sizeof(struct header) == TAR_BLOCK_BYTES, "a header is one block");

static const char zeros[TAR_BLOCK_BYTES];

/* Writes octal or, if that does not fit (a size of 8 GiB or more), binary with the first bit
 * set. */
static void put_number(char *field, size_t len, uint64_t value)
{
    bool fits = value >> (3 * (len - 1)) == 0;
    for (size_t i = fits ? len - 1 : len; i-- > 0; value >>= fits ? 3 : 8)
        field[i] = (char)(fits ? '0' + (value & 7) : value & 0xff);
    if (!fits)
        field[0] = (char)0x80;
}

static void add_block(struct buf *out, char type, unsigned mode, int64_t size, const char *name,
                      const char *target)
{
    struct header header = { .type = type, .magic = MAGIC };
    memcpy(header.name, name, MIN(strlen(name), sizeof(header.name)));
    memcpy(header.target, target, MIN(strlen(target), sizeof(header.target)));
    put_number(header.mode, sizeof(header.mode), mode);
    put_number(header.user, sizeof(header.user), 0);
    put_number(header.group, sizeof(header.group), 0);
    put_number(header.size, sizeof(header.size), (uint64_t)size);
    put_number(header.time, sizeof(header.time), FIXED_TIME);

    uint64_t sum = ' ' * sizeof(header.checksum);
    for (size_t i = 0; i < sizeof(header); i++)
        sum += ((const unsigned char *)&header)[i];
    put_number(header.checksum, sizeof(header.checksum), sum);
    buf_add(out, &header, sizeof(header));
}

/* A name or link target that is too long for its field goes in an extra entry before the header. */
static void add_if_long(struct buf *out, char type, const char *text)
{
    size_t size = strlen(text) + 1;
    if (size <= sizeof((struct header){ 0 }.name))
        return;
    add_block(out, type, 0, (int64_t)size, "././@LongLink", "");
    buf_add(out, text, size);
    tar_add_padding(out, (int64_t)size);
}

void tar_add_header(struct buf *out, const char *path, const struct tree_entry *entry)
{
    static const char types[] = { [TREE_FOLDER] = '5', [TREE_FILE] = '0', [TREE_LINK] = '2' };
    const char *target = entry->target ? entry->target : "";
    bool is_plain_file = entry->kind == TREE_FILE && !(entry->mode & S_IXUSR);
    add_if_long(out, LONG_TARGET, target);
    add_if_long(out, LONG_NAME, path);
    add_block(out, types[entry->kind], is_plain_file ? 0644 : 0755, entry->size, path, target);
}

void tar_add_padding(struct buf *out, int64_t size)
{
    buf_add(out, zeros, (size_t)(-size & (TAR_BLOCK_BYTES - 1)));
}

void tar_add_end(struct buf *out)
{
    buf_add(out, zeros, sizeof(zeros));
    buf_add(out, zeros, sizeof(zeros));
}
