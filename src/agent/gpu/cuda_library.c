#include "agent/gpu/cuda_library.h"

#include <string.h>
#include <sys/stat.h>

#include "agent/gpu/driver_paths.h"
#include "base/fs.h"

/* An image that was built under NVIDIA's runtime has empty files where the driver was mounted. */
static bool is_library(const char *root, const char *path)
{
    AUTO_FREE char *whole = xasprintf("%s%s", root, path);
    struct stat file;
    return stat(whole, &file) == 0 && file.st_size > 0;
}

/* A folder with a placeholder cannot be looked into yet, and so is trusted. */
static bool is_in_path(const char *root, const char *path)
{
    AUTO_FREE char *folders = xstrdup(path ? path : "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *library = xasprintf("%s/" DRIVER_LIBRARY, folder);
        if (strstr(folder, "${") || (*folder == '/' && is_library(root, library)))
            return true;
    }
    return false;
}

/* True if one of the words of `list`, which have `separator` between them, is a path of the library
 * that `name` starts. */
static bool is_listed_in(const char *root, const char *list, char separator, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s%s", root, list);
    AUTO(fclose) FILE *file = fopen(path, "re");
    AUTO_FREE char *word = NULL;
    for (size_t size = 0; file && getdelim(&word, &size, separator, file) > 0;) {
        *strchrnul(word, separator) = '\0';
        if (*word == '/' && strstr(word, name) && is_library(root, word))
            return true;
    }
    return false;
}

/* NVIDIA's runtime and CDI mount the library under its full version, in the node's own folder. */
bool cuda_library_is_present(const char *root, const char *library_path)
{
    return is_in_path(root, USUAL_LIBRARY_PATH) || is_in_path(root, library_path) ||
           is_in_path(root, getenv("LD_LIBRARY_PATH")) ||
           is_listed_in(root, "/proc/self/mountinfo", ' ', "/libcuda.so.") ||
           is_listed_in(root, "/etc/ld.so.cache", '\0', "/" DRIVER_LIBRARY);
}
