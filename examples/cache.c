// A look-up with a fast path, a slower one and a rare one. Each needs more of the prologue than the last.

#define CHANCE(test, chance) __builtin_expect_with_probability(test, 1, chance)

struct page { struct page *next; };
struct cache { long key, value; struct page *dirty; };

long search(struct cache *), write_back(struct cache *, struct page *);
void log_miss(struct cache *);

long look_up(struct cache *cache, long key) {
    if (CHANCE(cache->key == key, 0.8))
        return cache->value;
    cache->key = key;
    log_miss(cache);
    cache->value = search(cache);
    struct page *page = cache->dirty;
    if (CHANCE(page != 0, 0.25)) {
        long written = 0;
        do
            written += write_back(cache, page);
        while ((page = page->next));
        cache->key = -written;
    }
    return cache->value;
}
