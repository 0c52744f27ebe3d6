/* Fuzzes the reading of a task's command, and of a preloading process's answers. */
#include "fuzz.h"

#include <sys/socket.h>
#include <unistd.h>

#include "agent/preload/preloader.h"
#include "base/fs.h"

/* Each part is a word of the command, and also a variable. */
static void feed_command(const struct parts *parts)
{
    AUTO(strlist_free) struct strlist words = { 0 };
    for (size_t i = 0; i < parts->count; i++)
        strlist_add(&words, parts->at[i].text);
    AUTO(python_command_free) struct python_command command = { 0 };
    if (python_command_parse(&words, &words, &command))
        assert(command.first_argument + !command.module <= command.words.len);
}

static void feed_answers(const struct parts *parts)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        abort();
    AUTO_FD int fd = ends[0];
    send(ends[1], parts->at[0].text, parts->at[0].len, MSG_DONTWAIT);
    close(ends[1]);
    struct preloader preloader = { .fd = fd };
    AUTO(buf_free) struct buf text = { 0 };
    for (enum preloader_answer answer;
         (answer = preloader_read(&preloader, &text)) != PRELOADER_FAILED;)
        assert(answer != PRELOADER_SILENT);
    buf_free(&preloader.unread);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct parser parsers[] = { { "command", feed_command },
                                             { "answers", feed_answers } };
    return feed_parser(parsers, ARRAY_LEN(parsers), data, size);
}
