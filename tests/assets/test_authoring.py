import asyncio
import subprocess
import sys
from functools import cached_property

import pytest
from pydantic import BaseModel, ValidationError, field_validator

import workbench.assets as il
from workbench.assets.errors import ConfigError
from workbench.io.secrets import mask


def call(asset):
    return asset.bound_data(il.ExecutionContext(asset), {})()


class ShopConfig(il.Config):
    region: str = "eu"
    path: str = "/v1"
    home: str = "start"


@il.connection
class Api:
    token: str = il.SecretField(label="Token")
    port: int = 443

    @cached_property
    def client(self):
        return object()


@il.source(retry=il.RetryPolicy(max_attempts=2))
class Shop:
    account: str = il.InputField(default="", discriminator=True)
    config: ShopConfig

    @il.asset
    def orders(self, config: ShopConfig):
        return [{"account": self.account, "region": config.region}]

    @il.asset(dataset="reports", enabled=False)
    def revenue(self, orders: il.Upstream):
        return orders.rows

    @il.reference(table="Legacy_Rates")
    def rates(self): ...


def test_a_decorated_function_is_an_asset_class_with_its_settings():
    class Row(BaseModel):
        n: int

    @il.asset(tags=["Report"], schema=Row, dataset="sales")
    async def daily_totals(context, source, **kwargs):
        """Totals by day."""
        return context.asset.key, source, kwargs

    asset, definition = daily_totals(), daily_totals.definition()

    assert asyncio.run(call(asset)) == ("daily_totals", None, {})
    assert (asset.dataset, asset.table, asset.schema) == ("sales", "daily_totals", Row)
    assert (definition.description, definition.tags) == ("Totals by day.", ["Report"])
    assert definition.asset_schema["required"] == ["n"]


def test_the_class_form_has_fields_and_reads_annotations_given_as_text():
    class HTTPRevenue(il.Asset):
        dataset = "sales"
        rate: float = 1.0

        def data(self, config: "ShopConfig", orders: "list[il.Upstream] | None"):
            return self.rate, config.region, orders

    asset = HTTPRevenue(rate="2")

    assert (asset.key, asset.dataset) == ("http_revenue", "sales")
    assert (asset.retry, hasattr(HTTPRevenue, "retry")) == (None, True)
    assert call(asset) == (2.0, "eu", [])


def test_a_subclass_keeps_the_relations_that_its_base_declared():
    class Base(il.Asset):
        orders = il.Relation("asset", "shop.orders")

        def data(self, orders: il.Upstream): ...

    class Child(Base):
        def data(self, orders: il.Upstream): ...

    assert Child.relations["orders"].key == "shop.orders"


def test_a_changed_copy_keeps_its_id_and_leaves_the_original_alone():
    shop = Shop(config=ShopConfig(region="us"))
    copy, other = shop.orders(enabled=False), shop(account="b")

    assert (copy.id, copy.enabled, shop.orders.enabled) == (shop.orders.id, False, True)
    assert other.orders.id == shop.orders.id
    assert other.revenue.orders is other.orders
    assert call(other.orders) == [{"account": "b", "region": "us"}]
    assert call(copy) == [{"account": "", "region": "us"}]


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: il.asset(lambda: 1, partitoning=None), "partitioning"),
        (lambda: il.asset(lambda: 1, _wrapped=None), "The settings are 'checks'"),
        (lambda: il.asset(lambda: 1, destinations=[]), "belongs on the instance"),
        (lambda: il.asset(lambda limit=3: 1), "parameter 'limit'"),
        (lambda: il.asset(lambda: 1, schema=dict), "Schema or pydantic"),
        (lambda: il.asset(lambda: 1, checks=["id"]), "list of checks"),
        (lambda: il.asset("name"), "by keyword"),
        (lambda: Shop(acount="a"), "no field or relation 'acount'"),
        (lambda: il.source(lambda: [len]), "not an `@asset`"),
    ],
)
def test_a_mistake_in_a_definition_is_a_type_error(define, message):
    with pytest.raises(TypeError, match=message):
        define()


def test_a_strategy_given_as_text_is_the_enum():
    strict = il.asset(lambda context: [], materialization_strategy="strict")

    assert strict().materialization_strategy is il.MaterializationStrategy.STRICT
    with pytest.raises(ValidationError, match="reconcile"):
        il.asset(lambda context: [], materialization_strategy="strickt")


def test_assets_fall_back_to_their_sources_settings():
    memory = il.MemoryDestination()
    shop = Shop(account="A-1", destinations=[memory])

    assert (shop.orders.dataset, shop.orders.table) == ("shop", "orders__a_1")
    assert (shop.revenue.dataset, shop.rates.table) == ("reports", "Legacy_Rates")
    assert (shop.orders.default_destination, shop.orders.retry.max_attempts) == (memory, 2)
    assert (shop.orders.enabled, shop.revenue.enabled) == (True, False)
    shop.enabled = False
    assert not shop.orders.enabled
    assert Shop.orders.classpath().endswith(":Shop.orders")
    assert Shop.orders.definition().qualified_key == shop.orders.qualified_key == "shop.orders"


def test_overrides_drop_the_unlisted_assets():
    shop = Shop(assets={"orders": {"dataset": "raw"}})

    assert [(asset.key, asset.dataset) for asset in shop.assets] == [("orders", "raw")]
    assert not hasattr(shop, "revenue")
    with pytest.raises(ConfigError, match="no asset 'order'"):
        Shop(assets={"order": {}})
    with pytest.raises(ConfigError, match="must start with a letter"):
        Shop(dataset="../x")


def test_a_source_defined_again_over_the_same_assets_replaces_the_first():
    @il.asset
    def orders():
        return []

    first = il.source(lambda: orders, key="old")
    second = il.source(lambda: [orders], key="new")

    assert orders.definition().qualified_key == "new.orders"
    assert (first().orders.dataset, second().orders.dataset) == ("old", "new")


def test_assets_that_close_over_a_source_parameter_see_the_instances_value():
    @il.source
    def ads(market: str, account: str = "default"):
        @il.asset
        def spend(source):
            return market, account, source.account

        return [spend]

    one, two = ads(market="de", account="a"), ads(market="fr")

    assert call(one.spend) == ("de", "a", "a")
    assert call(two.spend) == ("fr", "default", "default")


def test_an_instance_of_a_config_that_was_defined_again_still_fits():
    again = il.config(type("ShopConfig", (), {"__annotations__": {"region": str}}))

    assert call(Shop(config=again(region="new")).orders)[0]["region"] == "new"


def test_a_parameter_takes_the_nearest_binding():
    fallback = il.Relation(ShopConfig, default=lambda: ShopConfig(region="default"))
    asset = il.asset(lambda config: config.region, relations={"config": fallback})()
    shop = Shop(config=ShopConfig(region="source"))
    shop.orders.config = ShopConfig(region="asset")

    assert call(asset) == "default"
    assert call(shop.orders)[0]["region"] == "asset"
    shop.orders.unbind("config")
    assert call(shop.orders)[0]["region"] == "source"
    with pytest.raises(ConfigError, match="takes any config keyed 'shop_config'"):
        shop.orders.bind("config", Api(token="x"))
    with pytest.raises(ConfigError, match="Call it"):
        Shop(destinations=[il.MemoryDestination])


def test_destinations_that_an_asset_cannot_use_are_not_silently_passed_over():
    narrow = il.asset(lambda context: [], key="a", relations={"destinations": [il.CSVDestination]})

    with pytest.raises(ConfigError, match="csv_destination"):
        il.DAG(il.source(lambda: narrow, key="s")(destinations=[il.MemoryDestination()]))


def test_environment_names_have_a_prefix(monkeypatch):
    for name in ("SHOP_CONFIG_REGION", "HOME", "MY_REGION"):
        monkeypatch.setenv(name, name.lower())

    class Mine(ShopConfig):
        model_config = {"env_prefix": "my_"}  # noqa: RUF012

    class Child(Mine): ...

    assert (ShopConfig().region, ShopConfig().path) == ("shop_config_region", "/v1")
    assert ShopConfig().home == "start"
    assert Mine().region == Child().region == "my_region"


def test_a_missing_field_fails_when_the_asset_runs(monkeypatch):
    @il.asset
    def users(api: Api):
        return api.token, api.client is api.client

    asset = users()

    with pytest.raises(ValidationError, match="token"):
        call(asset)
    monkeypatch.setenv("API_TOKEN", "from-the-environment")
    assert call(asset) == ("from-the-environment", True)


def test_secrets_are_masked_in_reprs_errors_definitions_and_messages():
    class Keys(il.Config):
        pin: str = il.SecretField("4711")
        token: str = il.SecretField()
        port: int

    with pytest.raises(ValidationError) as caught:
        Keys(token="never-accepted")
    keys = Keys(token="hunter2-hunter2", port=1)
    shown = f"{caught.value} {caught.value.json()} {keys} {keys!r} {keys.shown_settings()}"

    for secret in ("4711", "hunter2", "never-accepted"):
        assert secret not in shown + Keys.definition().model_dump_json()
    assert caught.value.__context__ is None
    assert keys.token == "hunter2-hunter2"
    assert mask("sent hunter2-hunter2") == "sent ***"


DEFINE = """
import sys, cloudpickle, workbench.assets as il
class Keys(il.Config):
    token: str = il.SecretField()
class Total(il.Asset):
    factor: int = 1
    def data(self, keys: Keys):
        return self.factor, keys.token
@il.source
def shop(account: str = "none"):
    @il.asset(dataset="raw")
    def orders():
        return account
    return orders
@il.source
class Ads:
    @il.asset
    def spend(self):
        return self.key
total = Total(factor=3, keys=Keys(token="pickled-secret"))
sys.stdout.buffer.write(cloudpickle.dumps(il.DAG(shop(account="a"), total, Ads)))
"""


def test_a_dag_defined_in_main_works_in_another_process():
    import cloudpickle

    made = subprocess.run([sys.executable, "-c", DEFINE], capture_output=True, check=True)
    orders, total, spend = cloudpickle.loads(made.stdout).operations

    assert (call(orders), call(total), call(spend)) == ("a", (3, "pickled-secret"), "ads")
    assert (orders(enabled=False).dataset, total(factor="4").factor) == ("raw", 4)
    assert mask("pickled-secret") == "***"


def test_text_annotations_find_classes_defined_in_the_same_function():
    class Local(il.Config):
        n: int = 1

    @il.source
    class Holder:
        local: "Local"

        @il.asset
        def own(self):
            return self.local.n

    @il.asset
    def alone(local: "Local"):
        return local.n

    assert (call(alone()), call(Holder(local=Local(n=2)).own)) == (1, 2)


def test_a_field_with_its_own_environment_name_can_be_passed_and_copied(monkeypatch):
    monkeypatch.setenv("PGHOST", "from-env")

    class Database(il.Config):
        host: str = il.InputField(validation_alias="PGHOST")
        port: int = 1

    assert Database()(port=2).host == "from-env"
    assert Database(host="a")(host="b").host == "b"


def test_a_decorated_class_keeps_its_validators_and_can_call_super():
    @il.connection(key="warehouse")
    class Plain:
        host: str = "A"

        @field_validator("host")
        @classmethod
        def lower(cls, host):
            return host.lower()

        def model_post_init(self, context):
            super().model_post_init(context)

    assert (Plain.key, Plain(host="B").host) == ("warehouse", "b")
