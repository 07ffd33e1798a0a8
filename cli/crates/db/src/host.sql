-- pg_settings lists zheap's settings only once it is loaded, and hides what the role may not see.
SELECT json_build_object(
  'is_preloaded', EXISTS (SELECT FROM pg_settings WHERE name = 'zheap.max_workers'),
  'config_file', (SELECT setting FROM pg_settings WHERE name = 'config_file'),
  'huge_pages', current_setting('huge_pages'),
  'huge_page_bytes', pg_size_bytes(current_setting('huge_page_size')),
  'needed_huge_pages', current_setting('shared_memory_size_in_huge_pages')::int8,
  'pending_restart', ARRAY(SELECT name FROM pg_settings WHERE pending_restart ORDER BY name),
  'pids', ARRAY(SELECT pid FROM pg_stat_activity ORDER BY backend_start))
