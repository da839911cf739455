"""Dummy secrets, to plant where none may get out."""

from base64 import b64encode
from hashlib import sha384

KEY_LINES = [*(b64encode(sha384(word).digest()).decode() for word in (b"a", b"b")), "c2hvcnQgZW5k"]
PRIVATE_KEY = "\n".join(
    [f"-----{'BEGIN'} OPENSSH PRIVATE KEY-----", *KEY_LINES, "-----END OPENSSH PRIVATE KEY-----"]
)
API_KEY = "dummy-a7f3c9e1b5d20846"
IN_DOTENV = "dummy-dotenv-93b1d7c5e0"
VARIABLES = {
    "SHOP_API_KEY": API_KEY,
    "STRIPE_SECRET_KEY": "dummy_stripe_51c0a9e7d3",
    "AZURE_OPENAI_KEY": "0f1e2d3c4b5a69788796a5b4",
    "DB_PASSWORD": "tr0ub4dor&3",
}
IN_ADDRESS = "c0rrect-h0rse"
ALL = [*KEY_LINES, *VARIABLES.values(), IN_DOTENV, IN_ADDRESS]
