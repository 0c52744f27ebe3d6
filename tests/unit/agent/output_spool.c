#include "../unit.h"

#include <stdio.h>
#include <sys/resource.h>

#include "agent/output_spool.h"

#define BLOCK_BYTES 50000

static void add(struct spool *spool, enum stream stream, const char *text)
{
    spool_add(spool, stream, (struct bytes){ text, strlen(text) }, 0);
}

static void assert_sends(struct spool *spool, const char *expected)
{
    AUTO(buf_free) struct buf sent = { 0 };
    for (struct output output; spool_next(spool, &output);)
        buf_addf(&sent, "[%d@%d %.*s]", output.stream, (int)output.offset, (int)output.data.len,
                 output.data.data);
    assert_string_equal(buf_str(&sent), expected);
}

TEST(a_new_connection_gets_all_that_has_no_ack)
{
    struct spool spool = spool_new(NULL);
    add(&spool, STREAM_STDOUT, "ab");
    add(&spool, STREAM_STDERR, "c");
    add(&spool, STREAM_STDOUT, "de");
    assert_sends(&spool, "[0@0 ab][1@0 c][0@2 de]");
    assert_sends(&spool, "");
    spool_release(&spool, (int64_t[STREAM_COUNT]){ 3, 1 });
    spool_rewind(&spool);
    assert_sends(&spool, "[0@2 de]");
    spool_release(&spool, (int64_t[STREAM_COUNT]){ 4, 1 });
    add(&spool, STREAM_STDERR, "f");
    spool_rewind(&spool);
    assert_sends(&spool, "[1@1 f]");
    spool_free(&spool);
}

/* Each block is filled with a letter that follows from its place in the stream. */
static char letter_at(int64_t offset)
{
    return (char)('a' + offset / BLOCK_BYTES % 26);
}

static void add_block(struct spool *spool)
{
    char block[BLOCK_BYTES];
    memset(block, letter_at(spool->offsets[STREAM_STDOUT]), sizeof(block));
    spool_add(spool, STREAM_STDOUT, (struct bytes){ block, sizeof(block) }, 0);
}

static void assert_sends_all_from(struct spool *spool, int64_t offset)
{
    spool_rewind(spool);
    for (struct output output; spool_next(spool, &output); offset += BLOCK_BYTES) {
        assert_int_equal(output.offset, offset);
        assert_int_equal(output.data.len, BLOCK_BYTES);
        assert_int_equal(output.data.data[0], letter_at(offset));
        assert_memory_equal(output.data.data, output.data.data + 1, BLOCK_BYTES - 1);
    }
    assert_int_equal(offset, spool->offsets[STREAM_STDOUT]);
}

TEST(heavy_output_spills_to_the_file_without_loss)
{
    struct spool spool = spool_new(P_tmpdir);
    while (spool_end(&spool) < 3 * SPOOL_MEMORY_BYTES)
        add_block(&spool);
    assert_false(spool_is_full(&spool));
    assert_in_range(spool.memory.cap, 1, SPOOL_MEMORY_BYTES / 2);
    assert_sends_all_from(&spool, 0);
    spool_release(&spool, spool.offsets);
    assert_int_equal(spool.fd, -1);
    spool_free(&spool);
}

TEST(a_full_spool_loses_nothing_and_has_room_again_after_an_ack)
{
    static const char *const folders[] = { P_tmpdir, "/nonexistent" };
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 20 * MIB, usual.rlim_max }), 0);
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        struct spool spool = spool_new(folders[i]);
        int64_t released = 0;
        for (int round = 0; round < 3; round++) {
            while (!spool_is_full(&spool))
                add_block(&spool);
            assert_sends_all_from(&spool, released);
            released += (spool.offsets[STREAM_STDOUT] - released) / BLOCK_BYTES / 2 * BLOCK_BYTES;
            spool_release(&spool, (int64_t[STREAM_COUNT]){ released });
            assert_false(spool_is_full(&spool));
        }
        spool_free(&spool);
    }
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
}

TEST(without_a_folder_the_oldest_output_is_dropped)
{
    struct spool spool = spool_new(NULL);
    while (spool_end(&spool) < 3 * SPOOL_MEMORY_BYTES) {
        add_block(&spool);
        assert_false(spool_is_full(&spool));
    }
    assert_in_range(spool.memory.len, SPOOL_MEMORY_BYTES / 2, SPOOL_MEMORY_BYTES);
    struct output oldest = { 0 };
    assert_true(spool_next(&spool, &oldest));
    assert_sends_all_from(&spool, oldest.offset);
    spool_free(&spool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_connection_gets_all_that_has_no_ack),
        cmocka_unit_test(heavy_output_spills_to_the_file_without_loss),
        cmocka_unit_test(a_full_spool_loses_nothing_and_has_room_again_after_an_ack),
        cmocka_unit_test(without_a_folder_the_oldest_output_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
