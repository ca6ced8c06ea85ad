#include "console/request.h"

static char *copy_header(struct lws *wsi, struct arena *arena, enum lws_token_indexes token)
{
    int room = lws_hdr_total_length(wsi, token) + 2;
    char *text = arena_alloc(arena, room);
    return lws_hdr_copy(wsi, text, room, token) > 0 ? text : NULL;
}

static char **copy_query(struct lws *wsi, struct arena *arena)
{
    char text[HEADERS_MAX_BYTES];
    char **parts = NULL;
    size_t count = 0;
    for (int i = 0; lws_hdr_copy_fragment(wsi, text, sizeof text, WSI_TOKEN_HTTP_URI_ARGS, i) >= 0;
         i++) {
        if (!*text || g_str_equal(text, "/")) /* libwebsockets turns an empty last part into that */
            continue;
        parts = arena_grow(arena, parts, count, sizeof *parts);
        parts[count++] = arena_strdup(arena, text);
    }
    parts = arena_grow(arena, parts, count, sizeof *parts);
    parts[count] = NULL;
    return parts;
}

struct request request_read(struct lws *wsi, struct arena *arena, const char *path)
{
    static const struct {
        enum lws_token_indexes token;
        const char *name;
    } METHODS[] = {{WSI_TOKEN_GET_URI, "GET"},
                   {WSI_TOKEN_HEAD_URI, "GET"},
                   {WSI_TOKEN_POST_URI, "POST"},
                   {WSI_TOKEN_DELETE_URI, "DELETE"}};
    const char *method = "";
    for (size_t i = 0; i < G_N_ELEMENTS(METHODS); i++)
        method = lws_hdr_total_length(wsi, METHODS[i].token) ? METHODS[i].name : method;
    return (struct request){
        .method = method,
        .path = arena_strdup(arena, path),
        .query = copy_query(wsi, arena),
        .host = copy_header(wsi, arena, WSI_TOKEN_HOST),
        .origin = copy_header(wsi, arena, WSI_TOKEN_ORIGIN),
        .authorization = copy_header(wsi, arena, WSI_TOKEN_HTTP_AUTHORIZATION),
        .cookie = copy_header(wsi, arena, WSI_TOKEN_HTTP_COOKIE),
        .content_length = copy_header(wsi, arena, WSI_TOKEN_HTTP_CONTENT_LENGTH),
        .transfer_encoding = copy_header(wsi, arena, WSI_TOKEN_HTTP_TRANSFER_ENCODING),
        .accept_encoding = copy_header(wsi, arena, WSI_TOKEN_HTTP_ACCEPT_ENCODING),
        .if_none_match = copy_header(wsi, arena, WSI_TOKEN_HTTP_IF_NONE_MATCH),
    };
}
