SESSION_CONFIGS = [{"name": "reading", "app_sequence": ["reading"], "num_demo_participants": 1}]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 0, "participation_fee": 0}
LANGUAGE_CODE = "en"
SECRET_KEY = "only for a benchmark on loopback"
ADMIN_USERNAME = "admin"
