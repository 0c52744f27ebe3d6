/* A folder as a sender might describe it. The first line names how it is received. Each part is an
 * entry: a letter for its kind, and its path. Whatever they are, nothing is made outside the root,
 * which is checked before anything is made. */
#include "fuzz.h"

#include <libgen.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fs.h"
#include "wire/folder_transfer.h"

#define LONGEST_PART 300 /* longer than a name may be, yet all fit in a socket's buffer */

static char *own_root;

STAND_IN(tree_create), __real_tree_create;
STAND_IN(tree_link_or_copy), __real_tree_link_or_copy;

static void check_inside(const char *root, const struct tree_entry *entry)
{
    AUTO_FREE char *path = xasprintf("%s/%s", root, entry->path);
    assert(!text_equal(strrchr(path, '/'), "/.."));
    AUTO_FREE char *parent = realpath(dirname(path), NULL);
    const char *rest = parent ? text_after(parent, own_root) : "";
    assert(rest && (*rest == '\0' || *rest == '/'));
}

int __wrap_tree_create(const char *root, const struct tree_entry *entry, int *fd, struct error *err)
{
    check_inside(root, entry);
    return __real_tree_create(root, entry, fd, err);
}

int __wrap_tree_link_or_copy(const char *from, const char *to, const struct tree_entry *entry,
                             struct error *err)
{
    check_inside(to, entry);
    return __real_tree_link_or_copy(from, to, entry, err);
}

/* d: a folder. l: a link that leads out. b: a file of the base, and o: one outside it. s: a file
 * whose data is short. Otherwise a file. */
static void send_part(struct connection *connection, const char *part)
{
    struct entry_header entry = { part + 1, *part == 'b' ? "" : "..", TREE_FILE, 0700,
                                  .in_base = *part == 'b' || *part == 'o' };
    if (*part == 'd' || *part == 'l')
        entry.kind = *part == 'd' ? TREE_FOLDER : TREE_LINK;
    else
        entry.size = *part == 's' ? 2 : 1;
    struct message header = { .type = MESSAGE_ENTRY, .entry = entry };
    struct message data = { .type = MESSAGE_DATA, .data = { "x", 1 } };
    struct error err;
    if (connection_send(connection, &header, &err) < 0 ||
        (entry.size > 0 && !entry.in_base && connection_send(connection, &data, &err) < 0))
        abort();
}

static void receive(const struct parts *parts, const struct transfer_target *target)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        abort();
    AUTO(connection_close) struct connection sender = connection_of(ends[0]);
    AUTO(connection_close) struct connection receiver = connection_of(ends[1]);
    for (size_t i = 0; i < parts->count; i++)
        if (*parts->at[i].text && parts->at[i].len <= LONGEST_PART)
            send_part(&sender, parts->at[i].text);
    struct message done = message_reply(NULL);
    struct error err;
    if (connection_send(&sender, &done, &err) < 0)
        abort();
    connection_close(&sender);
    assert(transfer_receive(&receiver, target, &err) == 0 || err.kind != ERR_TRANSIENT);
}

/* In the second transfer, the entries of the first are in the way. */
static void receive_twice(const struct parts *parts, struct transfer_target target)
{
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *made = xasprintf("%s/drover-fuzz-XXXXXX", parent ? parent : "/tmp");
    AUTO_FREE char *scratch = mkdtemp(made) ? realpath(made, NULL) : NULL;
    if (!scratch)
        abort();
    AUTO_FREE char *root = xasprintf("%s/root", scratch);
    AUTO_FREE char *base = xasprintf("%s/base", scratch);
    AUTO_FREE char *kept = xasprintf("%s/kept", base);
    struct error err;
    if (fs_make_dirs(base, 0700, &err) < 0 || fs_replace(kept, "k", 1, &err) < 0)
        abort();
    target.root = own_root = root;
    target.base = base;
    receive(parts, &target);
    receive(parts, &target);

    AUTO(buf_free) struct buf text = { 0 };
    assert(fs_read(kept, KIB, &text, &err) == 0 && text_equal(buf_str(&text), "k"));
    own_root = NULL;
    fs_discard(scratch);
}

static void feed_plain(const struct parts *parts)
{
    receive_twice(parts, (struct transfer_target){ 0 });
}

static void feed_atomic(const struct parts *parts)
{
    receive_twice(parts, (struct transfer_target){ .atomic_files = true });
}

static void feed_sole(const struct parts *parts)
{
    receive_twice(parts, (struct transfer_target){ .atomic_files = true, .sole_name = "file" });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct parser parsers[] = {
        { "plain", feed_plain },
        { "atomic", feed_atomic },
        { "sole", feed_sole },
    };
    return feed_parser(parsers, ARRAY_LEN(parsers), data, size);
}
