#include "base/path.h"

#include "base/text.h"

char *path_resolve(const char *folder, const char *path)
{
    return *path == '/' ? xstrdup(path) : xasprintf("%s/%s", folder, path);
}

const char *path_within(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);
    if (!rest || (*rest && *rest != '/'))
        return NULL;
    return *rest ? rest + 1 : rest;
}

bool path_is_below(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);
    return rest && *rest == '/';
}
