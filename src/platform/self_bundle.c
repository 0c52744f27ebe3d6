#include "platform/self_bundle.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/self_exe.h"
#include "wire/transfer.h"

struct loaded {
    struct strlist paths;
    struct strlist names;
};

static void loaded_free(struct loaded *loaded)
{
    strlist_free(&loaded->paths);
    strlist_free(&loaded->names);
}
DEFINE_AUTO_STRUCT(struct loaded, loaded_free)

/* The executable and the kernel's own library have no path. A library's path ends in the name that
 * it was looked for by. */
static int note_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct loaded *loaded = context;
    const char *slash = strrchr(object->dlpi_name, '/');
    if (!slash)
        return 0;
    strlist_add(&loaded->paths, object->dlpi_name);
    strlist_add(&loaded->names,
                object->dlpi_addr == getauxval(AT_BASE) ? PROGRAM_LOADER : slash + 1);
    return 0;
}

int self_bundle_each(self_bundle_fn *visit, void *context, struct error *err)
{
    AUTO(loaded_free) struct loaded loaded = { 0 };
    dl_iterate_phdr(note_object, &loaded);
    for (size_t i = 0; i < loaded.paths.len; i++)
        if (visit(context, loaded.paths.items[i], loaded.names.items[i], err) < 0)
            return -1;
    return visit(context, self_executable(), PROGRAM_MAIN, err);
}

static int send_one(void *connection, const char *path, const char *name, struct error *err)
{
    return transfer_send_program(connection, path, name, err);
}

int self_bundle_send(struct connection *connection, struct error *err)
{
    return self_bundle_each(send_one, connection, err);
}
