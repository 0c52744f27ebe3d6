#include "platform/profiles.h"

#include "base/fs.h"
#include "platform/platform.h"
#include "spec/profile.h"

/* Returns NULL if none of the variables is set. */
static char *find_path(void)
{
    static const struct {
        const char *variable;
        const char *rest;
    } places[] = {
        { "DROVER_PROFILES", "" },
        { "XDG_CONFIG_HOME", "/drover/profiles.yaml" },
        { "HOME", "/.config/drover/profiles.yaml" },
    };
    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        const char *value = getenv(places[i].variable);
        if (value && *value)
            return xasprintf("%s%s", value, places[i].rest);
    }
    return NULL;
}

static void profile_file_free(struct profile_file *file)
{
    strlist_free(&file->built_in);
}
DEFINE_AUTO_STRUCT(struct profile_file, profile_file_free)

/* A missing file is an empty one. */
static int read_file(struct arena *arena, struct profile_file *out, struct error *err)
{
    AUTO_FREE char *path = find_path();
    AUTO(buf_free) struct buf text = { 0 };
    if (path && fs_read(path, SPEC_MAX_BYTES, &text, err) < 0 && err->kind != ERR_NOT_FOUND) {
        err->kind = ERR_INVALID;
        return error_wrap(err, "load the profiles");
    }
    *out = (struct profile_file){
        .label = arena_strdup(arena, path ? path : "$DROVER_PROFILES"),
        .text = arena_strndup(arena, buf_str(&text), text.len),
        .len = text.len,
    };
    for (size_t i = 0; platforms[i]; i++)
        strlist_add(&out->built_in, platforms[i]->name);
    return 0;
}

int profiles_list(struct strlist *names, struct error *err)
{
    AUTO(arena_free) struct arena arena = { 0 };
    AUTO(profile_file_free) struct profile_file file = { 0 };
    return read_file(&arena, &file, err) < 0 ? -1 : profile_list(&file, names, err);
}

int profiles_find(const char *name, struct arena *arena, struct spec_profile *out,
                  struct error *err)
{
    AUTO(profile_file_free) struct profile_file file = { 0 };
    if (read_file(arena, &file, err) < 0)
        return -1;
    return profile_extract(&file, name ? name : SPEC_LOCAL, platform_find(name)->capabilities,
                           arena, out, err);
}

int profiles_load(const char *name, struct spec **out, struct error *err)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct spec_profile profile;
    if (profiles_find(name, &arena, &profile, err) < 0)
        return -1;
    return spec_parse_profile(profile, out, err);
}
