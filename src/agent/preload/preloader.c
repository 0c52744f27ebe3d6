#include "agent/preload/preloader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/runner/reaper.h"
#include "agent/runner/task_spawn.h"
#include "base/fs.h"
#include "base/text.h"

/* It leaves no name behind in `__main__`, which becomes the script's. */
#define BOOTSTRAP                                                                                  \
    "__import__('sys').path[:0] = __import__('sys').argv[1:2]; "                                   \
    "__import__('_drover_preload').main()"

#define ROOM_FOR_ARGUMENTS 512  /* beyond those of the first attempt */
#define ROOM_FOR_VARIABLES 8192 /* for those in which an attempt differs from the first */
#define SEND_TIMEOUT_S 10
#define CLEAN_UP_MS 100
#define MAX_ANSWER_BYTES 4096

/* The path of a private folder lasts for one attempt, so an environment that is linked into it is
 * used from where it really is. */
static char *find_interpreter(const struct preload_request *request)
{
    const char *program = request->command->words.items[0];
    AUTO_FREE char *path =
        fs_find_program(program, strlist_getenv(request->env, "PATH"), request->folder);
    char *slash = path ? strrchr(path, '/') : NULL;
    if (!slash || (*path == '/' && !text_after(path, request->folder)))
        return xstrdup(program);
    *slash = '\0';
    AUTO_FREE char *folder = realpath(path, NULL);
    return folder ? xasprintf("%s/%s", folder, slash + 1) : xstrdup(program);
}

/* An attempt overwrites these words with its own, for `ps` to show. The last one makes room. */
static void add_command(const struct preload_request *request, const char *modules, int fd,
                        struct strlist *argv)
{
    size_t room = ROOM_FOR_ARGUMENTS;
    for (size_t i = 0; i < request->command->words.len && room < 16 * KIB; i++)
        room += strnlen(request->command->words.items[i], 16 * KIB) + 1;
    strlist_push(argv, find_interpreter(request));
    strlist_add_all(argv, &request->command->flags);
    strlist_add(argv, "-c");
    strlist_add(argv, BOOTSTRAP);
    strlist_add(argv, modules);
    strlist_addf(argv, "%d", fd);
    strlist_addf(argv, "%*s", (int)room, "");
}

int preloader_start(struct preloader *preloader, const struct preload_request *request,
                    const char *modules, const int streams[STREAM_COUNT], struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return error_errno(err, errno, "could not make a socket");
    AUTO_FD int ours = ends[0];
    AUTO_FD int theirs = ends[1];
    fcntl(ours, F_SETFD, FD_CLOEXEC);
    struct timeval timeout = { .tv_sec = SEND_TIMEOUT_S };
    setsockopt(ours, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));

    AUTO(strlist_free) struct strlist argv = { 0 };
    add_command(request, modules, theirs, &argv);
    AUTO(strlist_free) struct strlist env = { 0 };
    strlist_add_all(&env, request->env);
    strlist_addf(&env, "_DROVER_ROOM=%*s", ROOM_FOR_VARIABLES, "");
    pid_t pid;
    if (task_spawn(argv.items, env.items, streams, &pid, err) < 0)
        return -1;
    preloader->group = pid;
    preloader->fd = fd_steal(&ours);
    return 0;
}

static void add_text(struct buf *out, const char *text)
{
    buf_add(out, text, strlen(text) + 1);
}

static void add_list(struct buf *out, const struct strlist *list)
{
    buf_addf(out, "%zu%c", list->len, '\0');
    for (size_t i = 0; i < list->len; i++)
        add_text(out, list->items[i]);
}

/* modules/_drover_preload/request.py reads this. */
void preloader_send(struct preloader *preloader, const struct preload_request *request)
{
    const struct python_command *command = request->command;
    AUTO(buf_free) struct buf body = { 0 };
    add_text(&body, request->should_record ? "record" : "");
    add_text(&body, request->words);
    add_text(&body, command->module ? command->module : "");
    add_text(&body, request->folder);
    buf_addf(&body, "%zu%c", command->first_argument, '\0');
    add_list(&body, &command->words);
    add_list(&body, request->env);
    AUTO_FREE char *size = xasprintf("%010zu", body.len);
    if (!fd_write_all(preloader->fd, size, strlen(size)) ||
        !fd_write_all(preloader->fd, body.data, body.len))
        shutdown(preloader->fd, SHUT_RDWR);
}

static enum preloader_answer take_line(struct buf *unread, size_t len, struct buf *text)
{
    static const char *const first_words[] = {
        [PRELOADER_NOTICE] = "notice ",    [PRELOADER_STARTED] = "started ",
        [PRELOADER_OUTDATED] = "outdated", [PRELOADER_NEVER] = "never ",
        [PRELOADER_FAILED] = "failed ",
    };
    AUTO_FREE char *line = xstrndup(unread->data, len);
    buf_drop(unread, len + 1);
    for (enum preloader_answer answer = PRELOADER_NOTICE; answer <= PRELOADER_FAILED; answer++) {
        const char *rest = text_after(line, first_words[answer]);
        if (rest) {
            buf_adds(text, rest);
            return answer;
        }
    }
    buf_adds(text, "its answer made no sense");
    return PRELOADER_FAILED;
}

enum preloader_answer preloader_read(struct preloader *preloader, struct buf *text)
{
    struct buf *unread = &preloader->unread;
    const char *end;
    while (!(end = strchr(buf_str(unread), '\n'))) {
        size_t room = MAX_ANSWER_BYTES - unread->len;
        ssize_t got = room ? recv(preloader->fd, buf_reserve(unread, room), room, MSG_DONTWAIT) : 0;
        buf_set_len(unread, unread->len + (size_t)MAX(got, 0));
        if (got < 0 && errno == EAGAIN)
            return PRELOADER_SILENT;
        if (got <= 0) {
            buf_adds(text, "it ended");
            return PRELOADER_FAILED;
        }
    }
    return take_line(unread, (size_t)(end - unread->data), text);
}

/* A process that is idle deletes its temporary folders once it sees the socket end. */
void preloader_stop(struct preloader *preloader)
{
    if (!preloader->group)
        return;
    shutdown(preloader->fd, SHUT_WR);
    poll(&(struct pollfd){ .fd = preloader->fd, .events = POLLIN }, 1, CLEAN_UP_MS);
    fd_close(&preloader->fd);
    reaper_kill(NULL, 0);
    buf_free(&preloader->unread);
    preloader->group = 0;
}

void preloader_free(struct preloader *preloader)
{
    preloader_stop(preloader);
    free(preloader->key);
    *preloader = (struct preloader){ 0 };
}
