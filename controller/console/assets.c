#include "console/assets.h"

#include <glib.h>

const struct asset *asset_find(const char *path)
{
    for (const struct asset *asset = ASSETS; asset->path; asset++)
        if (g_str_equal(asset->path, path))
            return asset;
    return NULL;
}

const char *asset_type(const struct asset *asset)
{
    static const char *const TYPES[][2] = {
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".html", "text/html; charset=utf-8"},
        {".svg", "image/svg+xml"},
        {".yaml", "application/yaml"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++)
        if (g_str_has_suffix(asset->path, TYPES[i][0]))
            return TYPES[i][1];
    return "application/json";
}
